"""Looks at a database without migrating, repairing or otherwise changing it."""

from __future__ import annotations

import sqlite3
from contextlib import closing
from pathlib import Path

from nightfold.memory.database import BUSY_SECONDS
from nightfold.memory.recovery.faults import is_damage


def open_untouched(path: Path) -> closing[sqlite3.Connection]:
    """Even a read-only connection makes files beside a WAL database, so one without a log is opened as immutable."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return closing(sqlite3.connect(f"{path.as_uri()}?{mode}", timeout=BUSY_SECONDS, uri=True, isolation_level=None))


def damage_in(connection: sqlite3.Connection) -> str | None:
    """SQLite's own words for the first damage that it finds. It reads every page."""
    try:
        verdict = str(connection.execute("PRAGMA quick_check(1)").fetchone()[0])
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]
