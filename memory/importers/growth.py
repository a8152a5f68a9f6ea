"""Work out what a transcript holds that its session file does not, from the text of both."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from nightfold.memory.importers.tidy import open_fence, prose_flags
from nightfold.memory.markdown.sessions import TOOL_PREFIX, Turn

# How many lines before the end are searched for common ground when the two texts differ.
ALIGNED_LINES = 2_000
# A "yes" or a tool line matches by chance, and would hide everything new that comes before it.
MIN_SHARED_CHARACTERS = 20

_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]|#+) ")


def _lines(turns: Sequence[Turn]) -> list[tuple[str, str]]:
    return [(turn.speaker, line.strip()) for turn in turns for line in turn.text.split("\n") if line.strip()]


def _bare(turns: Sequence[Turn]) -> str:
    """The words alone: a turn that was continued under a second heading reads the same as one written whole."""
    return "".join(word for turn in turns for word in turn.text.split())


def digest(turns: Sequence[Turn], length: int | None = None) -> str:
    """A length and a hash, which a longer version of the same text can reproduce."""
    text = _bare(turns)[:length]
    return f"{len(text)}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"


def is_same_conversation(stored: Sequence[Turn], first_digest: str, turns: Sequence[Turn]) -> bool:
    """Whether one is the start of the other, allowing for a person's edits to the session file."""
    old, new = _bare(stored), _bare(turns)
    if old and (new.startswith(old) or old.startswith(new)):
        return True
    length = first_digest.partition("-")[0]
    return length.isdecimal() and digest(turns, int(length)) == first_digest


def unseen(stored: Sequence[Turn], turns: Sequence[Turn]) -> list[Turn]:
    """The turns to append. The first may be the rest of a turn that was still growing."""
    old, new = _bare(stored), _bare(turns)
    if old.startswith(new):
        return []
    if new.startswith(old):
        return _after(turns, len(old))
    rest = _after(turns, _common_ground(stored, turns))
    return [] if old.endswith(_bare(rest)) else rest


def unseen_anywhere(stored: Sequence[Turn], first_digest: str, turns: Sequence[Turn]) -> list[Turn]:
    """The paragraphs and list items that the session lacks, wherever in the source they were put."""
    old = _bare(stored)
    if _bare(turns).startswith(old):
        return _after(turns, len(old))
    length = first_digest.partition("-")[0]
    if length.isdecimal() and digest(turns, int(length)) == first_digest:
        turns = _after(turns, int(length))  # What someone deleted from the first import stays deleted.
    added = (
        replace(turn, text="".join(b for b in _paragraphs(turn.text) if "".join(b.split()) not in old).strip())
        for turn in turns
    )
    return [turn for turn in added if turn.text]


def _paragraphs(text: str) -> list[str]:
    blocks: list[list[str]] = [[]]
    follows_break = False
    for line, is_prose in zip(text.split("\n"), prose_flags(text), strict=True):
        if line.strip() and (follows_break or (is_prose and _ITEM.match(line))):
            blocks.append([])
        blocks[-1].append(f"{line}\n")
        follows_break = is_prose and (not line.strip() or line.startswith("#"))
    return ["".join(block) for block in blocks]


def _common_ground(stored: Sequence[Turn], turns: Sequence[Turn]) -> int:
    """Where the last line that both share ends, when the file was edited or the chat was rewound."""
    old, new = _lines(stored), _lines(turns)
    old_start = max(0, len(old) - ALIGNED_LINES)
    new_start = max(0, min(len(old), len(new)) - 2 * ALIGNED_LINES)
    blocks = SequenceMatcher(None, old[old_start:], new[new_start:], autojunk=False).get_matching_blocks()
    ends = [
        new_start + start + size
        for _, start, size in blocks
        if start == 0 or _prose_length(new[new_start + start : new_start + start + size]) >= MIN_SHARED_CHARACTERS
    ]
    return sum(len("".join(text.split())) for _, text in new[: max(ends, default=0)])


def _prose_length(lines: Sequence[tuple[str, str]]) -> int:
    return sum(len(text) for _, text in lines if not text.startswith(TOOL_PREFIX))


def _after(turns: Sequence[Turn], count: int) -> list[Turn]:
    """What follows the first `count` characters, not counting white space."""
    for index, turn in enumerate(turns):
        if count >= (size := len(_bare([turn]))):
            count -= size
            continue
        cut = [position for position, character in enumerate(turn.text) if not character.isspace()][count]
        rest = f"{open_fence(turn.text[:cut])}\n{turn.text[cut:]}".strip()
        return [replace(turn, text=rest), *turns[index + 1 :]]
    return []
