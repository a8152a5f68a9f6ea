"""The parts of markdown that are not running prose."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nightfold.memory.markdown.sessions import TOOL_PREFIX

# Every repeat is bounded, so that a line of unclosed brackets cannot take quadratic time.
CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
WIKILINK = r"(?P<embed>!?)\[\[(?P<target>[^\[\]|#\n]{0,200}+(?:#(?=[\]|]))?)[^\[\]\n]{0,200}\]\]"
TAG = r"</?[A-Za-z][^<>\n]{0,300}>"
ADDRESS = r"\b[a-z]{2,10}://\S+"

_FENCE = re.compile(r"[ \t>]*(?:[-*+] +)?(`{3,}(?!.*`)|~{3,})")
_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n.*?^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_TURN_HEADING = re.compile(r"## (?:.{1,80} · \d{4}-|Thought \d|Step \d+/)")


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its offset, leaving out front matter, fenced code, tool lines and the headings of turns."""
    matter = _FRONT_MATTER.match(text)
    offset, fence = matter.end() if matter else 0, ""
    for line in text[offset:].split("\n"):
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not line[marker.end() :].strip():
                fence = ""
        elif marker:
            fence = marker[1]
        elif line and not line.startswith(TOOL_PREFIX) and not _TURN_HEADING.match(line):
            yield offset, line
        offset += len(line) + 1
