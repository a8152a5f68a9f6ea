"""The marked block in which sleep keeps its statements. docs/formats.md gives the layout.

It is changed a line at a time, here and in `revisions`, so whatever a person changes in it survives.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from nightfold.memory.markdown.frontmatter import line_end
from nightfold.memory.markdown.passages import blocks_of
from nightfold.memory.markdown.wikilinks import WikiLink, links_in_line
from nightfold.memory.times import parse_time
from nightfold.memory.vault import SCHEME

BEGIN, END = "<!-- nightfold:begin -->", "<!-- nightfold:end -->"
_RELATED = "Related: "
_DATE, _PATH, _NUMBER = r"\d{4}-\d\d-\d\d", r".{1,1000}?", r"\d{1,15}"
_STATEMENT = re.compile(rf"- \*\*(?P<kind>[A-Z][a-z]+)\*\*(?:, (?P<date>{_DATE}))?: (?P<text>.+)")
_RETIRED = re.compile(
    rf"~~(?P<text>.+)~~(?: \*\(replaced(?: on (?P<until>{_DATE}))?(?: by \[\[(?P<by>{_PATH})\]\])?\)\*)?"
)
_FLAG = re.compile(r" \*\(flagged: (?P<reason>.*)\)\*$")
_MARK = re.compile(rf"\[\^s({_NUMBER})\]")
_FOOTNOTE = re.compile(rf"\[\^s(?P<mark>\d+)\]: \[\[(?P<path>{_PATH})\]\], line (?P<line>{_NUMBER}): “(?P<quote>.*)”")


@dataclass(frozen=True)
class Source:
    uri: str
    line: int  # The file line on which the quote starts, from 1.
    quote: str  # Word for word from that file.


@dataclass(frozen=True)
class Entry:
    text: str
    kind: str
    sources: tuple[Source, ...]
    when: datetime | None = None
    line: int = 0
    until: datetime | None = None  # When it was replaced, if that is known.
    successor: str = ""  # The URI of the note or session that replaced it.
    flag: str = ""  # Why it is in doubt.
    is_retired: bool = False


@dataclass(frozen=True)
class SleepBlock:
    entries: tuple[Entry, ...]
    related: tuple[WikiLink, ...]
    own_lines: frozenset[int]  # File lines in sleep's own forms; any other line is a person's.


def _span(lines: list[str]) -> tuple[int, int] | None:
    """The indexes of the two markers. Markers inside a code fence are only an example."""
    markers = [(block.line - 1, block.text.strip()) for block in blocks_of("\n".join(lines)) if block.is_code]
    begin = next((index for index, text in markers if text == BEGIN), len(lines))
    end = next((index for index, text in markers if text == END and index > begin), None)
    return None if end is None else (begin, end)


def read_block(text: str) -> SleepBlock | None:
    if BEGIN not in text or not (span := _span(lines := text.split("\n"))):
        return None
    numbered = [(index + 1, lines[index].strip()) for index in range(span[0] + 1, span[1])]
    own, sources, entries, related = {span[0] + 1, span[1] + 1}, {}, [], []
    for number, line in numbered:
        if note := _FOOTNOTE.fullmatch(line):
            sources[note["mark"]] = Source(SCHEME + note["path"], int(note["line"]), note["quote"])
            own.add(number)
    for number, line in numbered:
        if found := _STATEMENT.fullmatch(line):
            cited = tuple(sources[mark] for mark in _MARK.findall(line) if mark in sources)
            words = _MARK.sub("", found["text"]).strip()
            entry = Entry(words, found["kind"].lower(), cited, parse_time(found["date"] or ""), number)
            entries.append(_without_notices(entry))
            own.add(number)
        elif line.startswith(_RELATED):
            related += links_in_line(line)
            own.add(number)
    return SleepBlock(tuple(entries), tuple(related), frozenset(own))


def _without_notices(entry: Entry) -> Entry:
    """Moves what the line says about the statement out of its text."""
    if entry.text.endswith(")*") and (flagged := _FLAG.search(entry.text)):
        entry = replace(entry, text=entry.text[: flagged.start()].rstrip(), flag=flagged["reason"])
    if retired := _RETIRED.fullmatch(entry.text):
        until, successor = parse_time(retired["until"] or ""), SCHEME + retired["by"] if retired["by"] else ""
        entry = replace(entry, text=retired["text"], until=until, successor=successor, is_retired=True)
    return entry


def statement_line(entry: Entry, marks: str) -> str:
    words = entry.text
    if entry.is_retired:
        until = f" on {entry.until:%Y-%m-%d}" if entry.until else ""
        successor = f" by [[{entry.successor.removeprefix(SCHEME)}]]" if entry.successor else ""
        words = f"~~{words}~~" + (f" *(replaced{until}{successor})*" if until or successor else "")
    words += f" *(flagged: {entry.flag})*" if entry.flag else ""
    date = f", {entry.when:%Y-%m-%d}" if entry.when else ""
    return f"- **{entry.kind.capitalize()}**{date}: {words} {marks}".rstrip()


def one_line(text: str) -> str:
    """A statement is one line, and its marks are the block's own."""
    return " ".join(_MARK.sub("", text).split())


def marks_in(line: str) -> list[str]:
    return [found[0] for found in _MARK.finditer(line)]


def add_to_block(text: str, entries: Sequence[Entry], related: Sequence[str] = ()) -> str:
    """Add statements, or only their new sources where the block has them already, and links to `related` names."""
    newline = line_end(text)
    if not read_block(text):
        gap = "" if text.endswith(newline * 2) else newline if text.endswith("\n") else newline * 2
        text += gap + newline.join([BEGIN, "", END, ""])
    ending = newline.removesuffix("\n")
    for entry in entries:
        text = _add_entry(text, entry, ending)
    return _add_related(text, related, ending) if related else text


def _add_entry(text: str, entry: Entry, ending: str) -> str:
    lines, block, (begin, end) = _open(text)
    words = one_line(entry.text)
    kept = next((old for old in block.entries if old.text.split() == words.split()), None)
    cited = {(source.uri, source.line) for source in kept.sources} if kept else set()
    places = {(source.uri, source.line): source for source in entry.sources}
    fresh = [source for place, source in places.items() if place not in cited]
    numbers = range(first := max(map(int, _MARK.findall(text)), default=0) + 1, first + len(fresh))
    footnotes = [
        f"[^s{number}]: [[{source.uri.removeprefix(SCHEME)}]], line {source.line}: “{' '.join(source.quote.split())}”"
        for number, source in zip(numbers, fresh, strict=True)
    ]
    lines[end:end] = [line + ending for footnote in footnotes for line in (footnote, "")]
    marks = "".join(f"[^s{number}]" for number in numbers)
    if kept:
        lines[kept.line - 1] = _extended(lines[kept.line - 1], marks)
    else:
        line = statement_line(replace(entry, text=words), marks) + ending
        if block.entries:
            lines.insert(_after_statements(lines, block, end), line)
        else:
            lines[begin + 1 : begin + 1] = [ending, line]
    return "\n".join(lines)


def _add_related(text: str, names: Sequence[str], ending: str) -> str:
    lines, block, (begin, end) = _open(text)
    there = {link.raw for link in block.related}
    if not (links := ", ".join(f"[[{name}]]" for name in dict.fromkeys(names) if f"[[{name}]]" not in there)):
        return text
    if (index := next((i for i in range(begin, end) if lines[i].startswith(_RELATED)), None)) is not None:
        lines[index] = _extended(lines[index], f", {links}")
    else:
        index = _after_statements(lines, block, end) if block.entries else begin + 1
        lines[index:index] = [ending, _RELATED + links + ending]
    return "\n".join(lines)


def _extended(line: str, more: str) -> str:
    """It keeps its own line end, since a file may mix them."""
    return line.removesuffix("\r") + more + "\r" * line.endswith("\r")


def _open(text: str) -> tuple[list[str], SleepBlock, tuple[int, int]]:
    lines = text.split("\n")
    block, span = read_block(text), _span(lines)
    if not block or not span:
        raise ValueError("the note ends inside an unclosed code fence or HTML block")
    return lines, block, span


def _after_statements(lines: list[str], block: SleepBlock, end: int) -> int:
    """Past the last statement, and past any remark that a person wrote beneath it."""
    index = block.entries[-1].line
    while index < end and lines[index].strip():
        index += 1
    return index
