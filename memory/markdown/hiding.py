"""Scans a paragraph in one pass, leaving out its escapes, code spans and HTML, in which nothing is a link."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

_LONGEST_COMMENT = 5_000
_TICKS = re.compile("`+")
_HIDING = (
    r"\\[\\`\[<#(]",
    r"`(?P<ticks>`*+)",
    r"<(?P<comment>!--)",
    r"""<[A-Za-z][\w-]*+(?:\s++[\w:.-]++(?:=(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s"'=<>`]+))?)++\s*/?>""",
)


class Scanner:
    """Each of its patterns ends with a named group, which is the `lastgroup` of its matches."""

    def __init__(self, *patterns: str) -> None:
        self._pattern = re.compile("|".join([*_HIDING, *patterns]), re.MULTILINE)

    def matches(self, text: str) -> Iterator[re.Match[str]]:
        # Listed once, since searching ahead from each backtick that is never closed would take quadratic time.
        runs: defaultdict[int, list[int]] = defaultdict(list)
        for run in _TICKS.finditer(text):
            runs[len(run[0])].append(run.start())
        position = 0
        while found := self._pattern.search(text, position):
            position = found.end()
            if found.lastgroup == "ticks":
                alike = runs[length := len(found[0])]
                if (closing := bisect_left(alike, position)) < len(alike):
                    position = alike[closing] + length
            elif found.lastgroup == "comment":
                end = text.find("-->", position, position + _LONGEST_COMMENT)
                position = position if end < 0 else end + len("-->")
            elif found.lastgroup:
                yield found
