"""Changes to one statement in a note's marked block."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Revision:
    text: str  # The statement, as the block has it.
    action: Literal["retire", "revive", "flag", "unflag", "reword", "forget"]
    detail: str = ""  # The successor's URI, the reason for a flag, or the new words.
    when: datetime | None = None


def revise(text: str, revision: Revision) -> str:
    """The note with the statement revised. It is unchanged if it lacks the statement, or has the revision already."""
    raise NotImplementedError
