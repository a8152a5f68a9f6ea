"""What a sleep keeps: a statement that stands alone, and the words it rests on."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nightfold.memory.markdown.sleep_block import Source

__all__ = ["Kind", "Source", "Statement"]

Kind = Literal["decision", "lesson", "insight", "fix"]


@dataclass(frozen=True)
class Statement:
    text: str  # One line of inline markdown.
    kind: Kind
    sources: tuple[Source, ...]
    score: float = 1.0  # How sure the distiller is that it is worth keeping, from 0 to 1.
    when: datetime | None = None
    context: str = ""  # The surrounding prose, from which its topic and neighbours are drawn.
    project: str = ""
