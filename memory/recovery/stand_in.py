"""A temporary copy of a state folder that cannot be written, from which notes can still be read and searched."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from nightfold.memory.recovery.faults import Unwritable

_WANTED = ("*.db", "*.db-wal", "*.vectors", "*.codes", "sleep_state/prime.md")


def check_writable(folder: Path) -> None:
    """SQLite opens a read-only file without a word, and fails only later."""
    for place in (folder, *folder.glob("*.db")):
        if not os.access(place, os.W_OK) and place.exists():
            raise Unwritable(f"{place} is read-only.")


def stand_in_for(folder: Path) -> TemporaryDirectory[str]:
    copy = TemporaryDirectory(prefix="nightfold-", ignore_cleanup_errors=True)
    with suppress(PermissionError):  # The index is then made from the notes.
        for file in (file for pattern in _WANTED for file in folder.glob(pattern)):
            (target := copy.name / file.relative_to(folder)).parent.mkdir(exist_ok=True)
            shutil.copyfile(file, target)
    return copy
