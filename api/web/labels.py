"""Fits a name under its dot. The server has no fonts, so widths are estimates that err on the wide side."""

from __future__ import annotations

import re
import unicodedata

_EMS = {"iljI.,:;'!|": 0.3, "ftr ()[]/-": 0.38, "wCDGHNOQRU&": 0.8, "mMW@%…": 1.02}  # As in Arial and Helvetica.
_WIDTHS = {letter: ems for letters, ems in _EMS.items() for letter in letters}
_LINE_EMS, _MOST_LINES = 9.0, 2
_MOST_LETTERS = 40  # On a line. Combining marks take no width, so width alone is no bound.
_BREAK = re.compile(r".{4,}[ /_-]")


def ems(text: str) -> float:
    return sum(map(_width, text))


def _width(letter: str) -> float:
    if letter in _WIDTHS:
        return _WIDTHS[letter]
    if unicodedata.combining(letter):
        return 0.0
    if letter < "\u0530":  # Latin, Greek and Cyrillic.
        return (0.7 if letter.isupper() else 0.59) * (1 if letter.isascii() else 1.2)
    return 1.05 if letter.isalnum() else 1.3


def lines_of(name: str) -> list[str]:
    """Broken between words where it can be. What does not fit on the last line gives way to an ellipsis."""
    rest, lines = " ".join(name.split()), list[str]()
    while rest and len(lines) < _MOST_LINES:
        line = rest[:_MOST_LETTERS]
        while ems(line) > _LINE_EMS:
            line = line[:-1]
        if line != rest and len(lines) == _MOST_LINES - 1:
            line = line[:-1].rstrip() + "…"
        elif line != rest and rest[len(line)] != " " and (words := _BREAK.match(line)):
            line = words[0]
        lines.append(line.rstrip())
        rest = rest[len(line) :].lstrip()
    return lines
