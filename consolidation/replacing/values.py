"""What sort of value a claim's phrase holds (a figure, a date, a name), and whether two values really differ."""

from __future__ import annotations

import re
from functools import lru_cache

from nightfold.consolidation.distil.vocabulary import stem
from nightfold.consolidation.replacing.claims import Slot, listed, lists

_SECONDS = {"second": 1, "minut": 60, "hour": 3600, "day": 86_400, "week": 604_800, "month": 2.6e6, "year": 3.15e7}
_IDENTIFIER = re.compile(r"[\d@/_.]")  # As in us-east-1, or an address.
_REMEMBERED = 4_096  # Phrases: each is compared with those of every sentence near its own.


def are_comparable(was: Slot, value: Slot, tells_change: bool) -> bool:
    """Whether they are different values of one sort, so that one could take the other's place."""
    kinds = {kind_of(was), kind_of(value)}
    if kinds == {"figure"}:
        (first, one), (second, other) = _measure(was), _measure(value)
        return (
            first != second
            and not _same_span(was, value)
            and (one == other or (tells_change and (one <= other or other <= one)))
        )
    if was.terms <= value.terms or value.terms <= was.terms:  # One only refines the other.
        return False
    is_word = all(len(slot.words) == 1 for slot in (was, value))
    return len(kinds) == 1 or ((tells_change or is_word) and kinds == {"name", "words"})


def _same_span(was: Slot, value: Slot) -> bool:
    """Whether two lengths of time are equal, as "12 months" and "one year" are."""
    counts = {stem(word): str(count) for count, word in enumerate(lists()["numbers"].split()[:13])}
    first, second = (
        {int(n) * _SECONDS[unit] for t in terms if (n := counts.get(t, t)).isdecimal() for unit in terms & {*_SECONDS}}
        for terms in (was.terms, value.terms)
    )
    return any(abs(a - b) <= 0.02 * a for a in first for b in second)  # A month is 30 days, or a twelfth of a year.


def _measure(slot: Slot) -> tuple[set[str], set[str]]:
    """Its figures, and what they count. Units that convert into each other count as one."""
    figures = {term for term in slot.terms if _is_figure(term)}
    families = [[stem(unit) for unit in line.split()] for line in lists()["units"].splitlines()]
    counted = {next((units[0] for units in families if term in units), term) for term in slot.terms - figures}
    return figures, counted - {"am", stem("times")}


def _is_figure(term: str) -> bool:
    return term in listed("numbers") or bool(re.match(r"[$€£v]?\d", term))


@lru_cache(_REMEMBERED)
def kind_of(slot: Slot) -> str:
    if slot.terms & listed("months"):
        return "date"
    if any(map(_is_figure, slot.terms)):
        return "figure"
    if slot.terms <= listed("days"):
        return "day"
    return "colour" if slot.terms <= listed("colours") else "name" if is_name(slot) else "words"


@lru_cache(_REMEMBERED)
def is_name(slot: Slot) -> bool:
    words = [word for word in slot.words if word.lower() not in ("a", "an", "the", "our")]
    return bool(words) and all(
        (not word.islower() or _IDENTIFIER.search(word)) and not word.startswith("`") for word in words
    )
