"""Pairs of names that a passage gives for one thing. A wrong pair spoils searches, so doubt gives nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from nightfold.memory.index.words import STOP_WORDS, words_of
from nightfold.memory.search.expansions import stems_of
from nightfold.memory.secrets import holds_secret

Names = tuple[str, str]

_MOST_WORDS = 7
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\$[^$\n]+\$|https?://\S+|(?<=\])\([^)\s]*\)", re.DOTALL)
_LINK_TARGET = re.compile(r"\[\[(?:[^\[\]|]*\||[^\[\]|]*/)?([^\[\]|]*)\]\]")
_MARKS = re.compile(r"[*_\[\]\"“”]+")
_WORD = r"[^\W\d_]+(?:['’]s)?"
_PHRASE = rf"{_WORD}(?:[ -]{_WORD}){{1,{_MOST_WORDS}}}"
_SHORT = r"\b([A-Z][A-Za-z]{0,4}[A-Z])s?\b"
_SHORT_AFTER = re.compile(rf"\((?:or |aka |a\.k\.a\.? )?{_SHORT}(?: for short)?[),]")
_SHORT_BEFORE = re.compile(rf"{_SHORT}(?: \(|,? (?:which )?(?:stands for|is short for|means) |: | = )({_PHRASE})")
_ENDING_PHRASE = re.compile(rf"({_PHRASE}),? ?$")
_CAPITALS = re.compile(r"\b([A-Z]{3,6})s?\b")
_RUN = re.compile(rf"{_WORD}(?:[ -]{_WORD})+")
_AKA = re.compile(r",? \(?(?:aka|a\.k\.a\.?|also known as|also called|otherwise known as) (?:(?:an?|the) )?", re.I)
# Where a name begins shows only if it is marked, or is in capitals.
_NAME_BEFORE = re.compile(r"(?:\*\*([\w -]+)\*\*|\[\[([\w -]+)\]\]|(?<=[a-z] )((?:[A-Z][\w-]+ )*[A-Z][\w-]+))$")
_NAME_AFTER = re.compile(r"[*\"“\[]*([\w-]+(?: [\w-]+){0,3})(?:[*\"”\]]+|(?=[),;:]|\.(?:\s|$)|\n|$))")


def definitions_in(text: str, context: str, is_name: Callable[[str], bool]) -> set[Names]:
    """`context` is the title and heading above the text. `is_name` says whether the vault has a concept of a name."""
    marked = _LINK_TARGET.sub(r"[[\1]]", _CODE.sub("§", text))
    plain = _MARKS.sub("", f"{context}\n{marked}")
    found = {*_abbreviations(plain), *_initialisms(plain, is_name), *_other_names(marked)}
    spelt = {(" ".join(words_of(a)), " ".join(words_of(b))) for a, b in found if not holds_secret(f"{a} {b}")}
    return {(a, b) for a, b in spelt if _are_distinct(a, b)}


def spells(short: str, words: list[str]) -> bool:
    """Whether these are its initials. Words such as "of" may go without one, though not at either end."""
    if not words or {words[0].lower(), words[-1].lower()} & STOP_WORDS:
        return False
    initials = (f"{re.escape(word[0])}{'?' if word.lower() in STOP_WORDS else ''}" for word in words)
    return bool(re.fullmatch("".join(initials), short, re.IGNORECASE))


def _spelling(short: str, phrase: str, *, at_end: bool) -> str | None:
    """The words at one end of the phrase for which it stands. Those with a hyphen may count as one, or apart."""
    for words in (re.split("[ -]", phrase), phrase.split()):
        for count in range(2, min(len(words), _MOST_WORDS) + 1):
            long = " ".join(part := words[-count:] if at_end else words[:count])
            beyond = (phrase[::-1] if at_end else phrase)[len(long) :]
            if spells(short, part) and not beyond.startswith("-"):
                return long
    return None


def _abbreviations(text: str) -> Iterator[Names]:
    for short in _SHORT_AFTER.finditer(text):
        before = _ENDING_PHRASE.search(text[max(0, short.start() - 120) : short.start()])
        if before and (long := _spelling(short[1], before[1], at_end=True)):
            yield short[1], long
    for short in _SHORT_BEFORE.finditer(text):
        long = _spelling(short[1], short[2], at_end=False)
        # Two initials often match by chance, unless they are all that follows.
        if long and (len(short[1]) > 2 or len(long) == len(short[2])):
            yield short[1], long


def _initialisms(text: str, is_name: Callable[[str], bool]) -> Iterator[Names]:
    """Capitals beside the name that they spell, where nobody says that they do."""
    shorts = {found[1] for found in _CAPITALS.finditer(text)}
    for run in _RUN.findall(text) if shorts else ():
        for start in re.finditer(r"(?<![^ -])\w", run):
            for short in (short for short in shorts if short[0] == start[0].upper()):
                long = _spelling(short, run[start.start() :][:120], at_end=False)
                if long and (is_name(long) or all(word.istitle() or word in STOP_WORDS for word in long.split())):
                    yield short, long


def _other_names(text: str) -> Iterator[Names]:
    for aka in _AKA.finditer(text):
        before = _NAME_BEFORE.search(text[max(0, aka.start() - 80) : aka.start()])
        after = _NAME_AFTER.match(text, aka.end())
        if before and after and STOP_WORDS.isdisjoint(words_of(after[1])) and " or " not in after[0]:
            yield next(filter(None, before.groups())), after[1]


def _are_distinct(a: str, b: str) -> bool:
    """Search already matches a name with a longer one that holds it."""
    if any(STOP_WORDS.issuperset(name.split()) or len(name) < 2 for name in (a, b)):
        return False
    first, second = {*stems_of(a)}, {*stems_of(b)}
    return not (first <= second or second <= first)
