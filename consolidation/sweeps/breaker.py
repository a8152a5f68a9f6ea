"""The circuit breaker: what has failed three times in a row is left alone for a while, and then tried once."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from nightfold.memory.errors import Conflict
from nightfold.memory.store import Store
from nightfold.memory.times import iso

BREAKER = "breaker"  # Its topic in state.db, outside the journal. Each sleep may be another process.
_MOST_FAILURES = 3
_OPEN_SECONDS = 300


@dataclass
class Breaker:
    failures: int = 0  # In a row.
    failed_at: float = 0.0
    cause: str = ""

    def is_open(self, now: datetime) -> bool:
        return self.failures >= _MOST_FAILURES and abs(now.timestamp() - self.failed_at) < _OPEN_SECONDS

    def fail(self, now: datetime, error: Exception) -> None:
        self.failures, self.failed_at, self.cause = self.failures + 1, now.timestamp(), str(error)

    def succeed(self) -> None:
        self.failures = 0


@contextmanager
def guarded_write(store: Store) -> Iterator[None]:
    """Admits one writer at a time, of any process, and none while the breaker is open.

    Enter it outside any transaction, which would take the count of a failure back with it. Only a failure of the disk
    or a database counts: a conflict with someone's edit says nothing of the next write.
    """
    with store.vault.lock:
        breaker = Breaker(**store.state.learned(BREAKER) or {})
        if breaker.is_open(store.clock()):
            until = iso(datetime.fromtimestamp(breaker.failed_at + _OPEN_SECONDS, UTC))
            raise Conflict(
                f"Sleep's last {breaker.failures} writes failed ({breaker.cause}), so it writes nothing until {until}. "
                "Check the disk's free space and the vault's permissions.",
                code="CIRCUIT_OPEN",
            )
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            breaker.fail(store.clock(), error)
            with suppress(sqlite3.Error):  # state.db may be what failed.
                store.state.learn(BREAKER, "", asdict(breaker))
            raise
        if breaker.failures:
            store.state.learn(BREAKER, "", None)
