"""What a task is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from nightfold.memory.errors import InvalidInput
from nightfold.memory.store import Store


class Skipped(Exception):
    """Raised by a task that found nothing to do, and can say why."""


@dataclass(frozen=True)
class Task:
    """`run` returns a line for the history, or None if it found nothing to do.

    It runs in another process, which imports it by name, and it may be killed at any point. So it keeps what it has
    finished as it goes. `is_due` runs in the server, every `look_seconds`, and must be cheap.
    """

    name: str
    priority: int  # 5 goes first.
    run: Callable[..., str | None]  # Of the store, a progress callback and `arguments`.
    is_due: Callable[[Store], bool]
    interruptible: bool = True
    look_seconds: float = 2.0
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.priority not in range(1, 6):
            raise InvalidInput(f"The priority of the task {self.name} must be 1 to 5, not {self.priority!r}.")
        if not getattr(self.run, "__qualname__", "").isidentifier():
            raise InvalidInput(f"The task {self.name} must run a function at the top level of a module.")
