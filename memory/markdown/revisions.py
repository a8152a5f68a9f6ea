"""Changes to one statement in a note's marked block."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from nightfold.memory.markdown.sleep_block import Entry, SleepBlock, marks_in, one_line, read_block, statement_line
from nightfold.memory.markdown.wikilinks import without_brackets


@dataclass(frozen=True)
class Revision:
    text: str  # The statement, as the block has it.
    action: Literal["retire", "revive", "flag", "unflag", "reword", "forget"]
    detail: str = ""  # The successor's URI, the reason for a flag, or the new words.
    when: datetime | None = None


def revise(text: str, revision: Revision) -> str:
    """The note with the statement revised. It is unchanged if it lacks the statement, or has the revision already."""
    if not (block := read_block(text)) or not (entry := _find(block, revision.text)):
        return text
    lines = text.split("\n")
    line = lines[entry.line - 1]
    if revision.action == "forget":
        return "\n".join(_without(lines, block, entry))
    if (revised := _revised(entry, revision)) != entry:
        indent, ending = line[: len(line) - len(line.lstrip())], "\r" * line.endswith("\r")
        lines[entry.line - 1] = indent + statement_line(revised, "".join(marks_in(line))) + ending
    return "\n".join(lines)


def _find(block: SleepBlock, text: str) -> Entry | None:
    """By its exact words, or failing that by its words without link brackets."""
    words = one_line(text)
    exact = [entry for entry in block.entries if one_line(entry.text) == words]
    alike = (entry for entry in block.entries if without_brackets(one_line(entry.text)) == without_brackets(words))
    return exact[0] if exact else next(alike, None)


def _revised(entry: Entry, revision: Revision) -> Entry:
    detail = one_line(revision.detail)
    match revision.action:
        case "retire" if not entry.is_retired:
            return replace(entry, is_retired=True, until=revision.when, successor=revision.detail.strip())
        case "revive":
            return replace(entry, is_retired=False, until=None, successor="")
        case "flag":
            return replace(entry, flag=detail or "in doubt")
        case "unflag":
            return replace(entry, flag="")
        case "reword" if detail:
            return replace(entry, text=detail)
    return entry


def _without(lines: list[str], block: SleepBlock, entry: Entry) -> list[str]:
    """Its footnotes go with it, but for any that another line uses."""
    place = entry.line - 1
    used = {m for n, line in enumerate(lines) if n != place and not line.startswith("[^") for m in marks_in(line)}
    openings = tuple(f"{mark}:" for mark in marks_in(lines[place]) if mark not in used)
    gone = {place, *(number - 1 for number in block.own_lines if lines[number - 1].lstrip().startswith(openings))}
    gaps = {n + 1 for n in gone if not lines[n - 1].strip() and not lines[n + 1].strip()}
    return [line for n, line in enumerate(lines) if n not in gone and n not in gaps]
