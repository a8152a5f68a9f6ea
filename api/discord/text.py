"""Plain text as Discord messages: shown as it was written, and short enough to send."""

from __future__ import annotations

import re

from nightfold.memory.unicode import well_formed

MOST_CHARACTERS = 1_990  # Discord refuses more than 2,000.
MOST_PARTS = 10
_CUT_SHORT = "The rest is too long for Discord."

# discord.utils.escape_markdown leaves <@mentions>, <t:times> and a line's second masked link alive.
_MARKUP = re.compile(
    r"(?P<keep>https?://[^\s<>\[\]\\*|`]+)"  # A backslash would become part of the address.
    r"|[\\*_~|`<\[\]]"
    r"|^(?P<lead>[ \t]*)(?P<mark>[>#-])"
    r"|^(?P<number>[ \t]*[0-9]+)\.(?=[ \t])",
    re.MULTILINE,
)


def _escape(found: re.Match[str]) -> str:
    before = found["lead"] or found["number"] or ""
    return found["keep"] or f"{before}\\{found[0][len(before) :]}"


def escaped(text: str) -> str:
    return _MARKUP.sub(_escape, text)


def _length(text: str) -> int:
    """In UTF-16 units, the stricter of the two ways to count an emoji."""
    return len(text.encode("utf-16-le")) // 2


def _first_part(text: str) -> str:
    """As much as fits once it is escaped, ending at a line or else a word where one is near."""
    end = MOST_CHARACTERS
    while (excess := _length(escaped(text[:end])) - MOST_CHARACTERS) > 0:
        end = min(end, len(text)) - max(1, excess // 2)
    if end >= len(text):
        return text
    breaks = (text.rfind(space, end // 2, end + 1) for space in "\n ")
    return text[: next((at for at in breaks if at > 0), end)]


def as_messages(text: str) -> list[str]:
    """Each part is escaped after the cut, which could otherwise part an escape or start a heading."""
    rest, parts = well_formed(text).strip(), list[str]()
    while rest and len(parts) < MOST_PARTS:
        part = _first_part(rest)
        parts.append(escaped(part.rstrip()))
        rest = rest[len(part) :].lstrip()
    return [*parts, _CUT_SHORT] if rest else parts
