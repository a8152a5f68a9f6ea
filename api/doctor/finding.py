"""One thing that the doctor found, and what to do about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

_MOST_ITEMS = 10


@dataclass(frozen=True)
class Finding:
    level: Literal["problem", "note"]
    code: str  # For programs.
    message: str
    cure: str
    items: tuple[str, ...] = ()  # The files or entries concerned.


def problem(code: str, message: str, cure: str, items: Sequence[str] = ()) -> Finding:
    """Something is broken or at risk, and stays so until a person acts."""
    return Finding("problem", code, message, cure, _first(items))


def note(code: str, message: str, cure: str, items: Sequence[str] = ()) -> Finding:
    """Worth knowing, but chosen, harmless, or mended by the next command."""
    return Finding("note", code, message, cure, _first(items))


def _first(items: Sequence[str]) -> tuple[str, ...]:
    more = [f"and {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
    return tuple(item.encode(errors="backslashreplace").decode() for item in (*items[:_MOST_ITEMS], *more))
