"""The spellings under which one concept has been linked, and which of them could be merged."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

from nightfold.graph.concepts import normalise
from nightfold.memory.concepts.context import concept_named
from nightfold.memory.errors import NightfoldError
from nightfold.memory.markdown.link_spans import find_links
from nightfold.memory.store import Store

GROUPS = PLURAL, COMPOUND, SUFFIX, PATH, OTHER = (
    "Singular/Plural",
    "Compound (with -)",
    "With Suffix",
    "File Paths",
    "Other",
)
_PLURAL_ENDING = re.compile(r"(?<=[a-z]{2})(?:(?<=[sxzh])es?|(?<!s)s)$")
_PATH = re.compile(r"[/\\]|\.[a-z]{1,4}$", re.IGNORECASE)


@dataclass(frozen=True)
class Variant:
    spelling: str
    count: int
    group: str


@dataclass(frozen=True)
class Merge:
    replace: tuple[str, ...]
    canonical: str


def find_variants(store: Store, family: str) -> list[Variant]:
    """Most used first. Only the notes that link a member of the family are read."""
    family, counts = concept_named(family), Counter[str]()

    def is_member(concept: str) -> bool:
        return family in concept or _singular(family) == _singular(concept)

    query = """SELECT DISTINCT path FROM concepts JOIN mentions ON concept_id = concepts.id
               JOIN notes ON notes.id = note_id WHERE instr(name, ?)"""
    for path in store.index.column(query, (_singular(family).removesuffix("y"),)):
        with suppress(OSError, NightfoldError):  # Gone or spoiled since it was indexed.
            links = find_links(path, store.vault.read(path).text, is_member)
            counts.update(link.target for link in links)
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return [Variant(spelling, count, _group(spelling, family)) for spelling, count in ranked]


def suggest_merges(variants: list[Variant]) -> list[Merge]:
    """Concepts that differ only by a plural or by hyphens go to the most used. Case needs no repair."""
    alike: dict[str, list[Variant]] = defaultdict(list)
    for variant in variants:
        if variant.group != PATH:
            alike[_singular(normalise(variant.spelling)).replace("-", "")].append(variant)
    merges = []
    for first, *rest in alike.values():
        others = {normalise(variant.spelling) for variant in rest} - {normalise(first.spelling)}
        # `v1-1` is not `v11`.
        others = {other for other in others if re.findall(r"\d+", other) == re.findall(r"\d+", first.spelling)}
        if others:
            merges.append(Merge(tuple(sorted(others)), first.spelling))
    return merges


def _singular(concept: str) -> str:
    """Rough, but the same for a word and its regular plural: `caches` and `cache` both give `cach`."""
    return _PLURAL_ENDING.sub("", re.sub(r"(?<=[a-z]{2})ies?$", "y", concept))


def _group(spelling: str, family: str) -> str:
    concept = normalise(spelling)
    if _singular(concept) == _singular(family):
        return PLURAL
    if _PATH.search(spelling):
        return PATH
    return COMPOUND if "-" in concept else SUFFIX if concept.startswith(family) else OTHER
