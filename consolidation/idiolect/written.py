"""The pairs of names that the vault's own text defines. What sleep wrote is no evidence."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nightfold.consolidation.idiolect.definitions import Names, definitions_in
from nightfold.consolidation.night import Night
from nightfold.graph.concepts import normalise
from nightfold.memory.markdown.note import DISTILLED
from nightfold.memory.search.expansions import term_sequence
from nightfold.memory.search.finders import JOINED, match_phrase
from nightfold.memory.store import Store

_CHUNK, _SAMPLE = 500, 30
_BY_PEOPLE = f"NOT is_statement AND kind != '{DISTILLED}'"
_MAY_DEFINE = re.compile(r"[A-Z][a-z]?[A-Z]|[Aa]\.?k\.?a\b|known as|so called")
_MATCHING = f"""SELECT context, text FROM {JOINED} WHERE {_BY_PEOPLE} AND passages.id IN
                (SELECT rowid FROM passage_terms WHERE passage_terms MATCH ? ORDER BY rowid LIMIT ?)"""
_NAMED = "SELECT 1 FROM concepts WHERE name = ?1 UNION ALL SELECT 1 FROM names WHERE name = ?1"


def defined_after(night: Night, after: int, last: int) -> Iterator[Names]:
    """In the passages with ids from `after` to `last`."""
    store = night.store
    chunk = f"SELECT context, text FROM {JOINED} WHERE passages.id > ? AND passages.id <= ? AND {_BY_PEOPLE}"
    for start in range(after, last, _CHUNK):
        night.progress("Learning abbreviations", start - after, last - after)
        for context, text in store.index.rows(chunk, (start, start + _CHUNK)):
            yield from sorted(_defined(store, context, text))


def still_holds(store: Store, names: Names) -> bool:
    """Whether some passage defines the pair, and the short form is not mostly an ordinary word, as "rest" may be."""
    short, long = (term_sequence(store, name.split()) for name in names)
    plural = term_sequence(store, f"{names[0]}s".split())
    if not long or not (short or plural):
        return False
    either = " OR ".join(match_phrase(form) for form in (short, plural) if form)
    both = store.index.rows(_MATCHING, (f"({either}) AND {match_phrase(long)}", 20 * _SAMPLE))
    if not (defining := next((row for row in both if names in _defined(store, *row)), None)):
        return False
    # Three consonants are no ordinary word, however they are written.
    if not any(_in_capitals(names[0], " ".join(defining))) or re.fullmatch("[^aeiouy]{3,}", names[0]):
        return True
    uses = _in_capitals(names[0], " ".join(text for _, text in store.index.rows(_MATCHING, (either, _SAMPLE))))
    return 2 * sum(uses) >= len(uses)


def _in_capitals(word: str, text: str) -> list[bool]:
    """For each use of the word outside a path."""
    uses = re.findall(rf"(?<![\w/.#-]){re.escape(word)}(?=s?(?![\w/]))", text, re.IGNORECASE)
    return [use[-1].isupper() for use in uses]


def _defined(store: Store, context: str, text: str) -> set[Names]:
    if not _MAY_DEFINE.search(f"{context} {text}"):
        return set()
    return definitions_in(text, context, lambda name: bool(store.index.value(_NAMED, (normalise(name),))))
