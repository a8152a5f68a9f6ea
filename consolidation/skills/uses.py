"""Where a transcript shows a skill in use: loaded by the agent, or named by the person."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from nightfold.consolidation.skills.skill import Skill
from nightfold.memory.importers.transcript import USER
from nightfold.memory.markdown.sessions import TOOL_PREFIX, Turn


def skills_in(turn: Turn, skills: Sequence[Skill]) -> list[Skill]:
    """The agent's own talk of a skill is no use of it."""
    text = turn.text
    if turn.speaker != USER:
        text = "\n".join(line for line in text.split("\n") if line.startswith(TOOL_PREFIX))
    return [skill for skill in skills if _sign(skill.name, skill.path.parent.name, turn.speaker == USER).search(text)]


@lru_cache(2000)
def _sign(name: str, folder: str, is_person: bool) -> re.Pattern[str]:
    spellings = ("[-_ ]".join(map(re.escape, re.split("[-_ ]", each))) for each in {name, folder})
    named = rf"(?:{'|'.join(spellings)})(?![\w-])"
    signs = [
        rf"^{TOOL_PREFIX}(?:\w*skill|rule|fetch_rules|slashcommand): /?(?:[\w-]+:)?{named}",
        rf"^{TOOL_PREFIX}(?:read|view|bash: (?:cat|sed|head)|shell|exec).*[/\\ ]{named}(?:[/\\]SKILL\.md|\.mdc)",
    ]
    if is_person:
        signs += [rf"(?<![\w/])[@/$]{named}(?!/)", rf"(?<![\w-]){named}(?:\.mdc|[`\"']? (?:skill|rule)\b|/SKILL\.md)"]
        signs.append(rf"\bskill:? [`\"']?{named}")
    return re.compile("|".join(signs), re.IGNORECASE | re.MULTILINE)
