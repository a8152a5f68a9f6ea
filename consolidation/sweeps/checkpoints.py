"""What a run's sweeps have computed so far. It is their cursor: a sweep goes on with the items that it lacks."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol

from nightfold.consolidation.sweeps.job import JSON


class Checkpoints(Protocol):
    @property
    def saved(self) -> Mapping[str, JSON]: ...

    def save(self, results: Mapping[str, JSON]) -> None: ...

    def clear(self) -> None: ...


class MemoryCheckpoints:
    def __init__(self) -> None:
        self.saved: dict[str, JSON] = {}

    def save(self, results: Mapping[str, JSON]) -> None:
        self.saved.update(results)

    def clear(self) -> None:
        self.saved.clear()


class FileCheckpoints:
    """One JSON line a chunk. A line that a crash tore is skipped, and its chunk is computed again."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def saved(self) -> dict[str, JSON]:
        saved: dict[str, JSON] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):
                    saved.update(json.loads(line))
        return saved

    def save(self, results: Mapping[str, JSON]) -> None:
        self.saved.update(results)
        with self._path.open("ab") as file:
            file.write(b"\n" + json.dumps(results).encode())  # The line break goes first, to end a torn line.
            file.flush()
            os.fsync(file.fileno())

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
        self.saved = {}
