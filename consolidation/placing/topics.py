"""Statements grouped into topics, each with the title, folder and concepts of the note that it will become."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from nightfold.consolidation.placing.clustering import cluster
from nightfold.consolidation.placing.naming import Draft, folders, titles
from nightfold.consolidation.statement import Statement
from nightfold.memory.embedding.model import Vectors
from nightfold.memory.phrases import Phrase, extract_concepts

MIN_CONCEPTS, MAX_CONCEPTS = 5, 10
_GOOD_SCORE = 0.4  # Weaker phrases are plain nouns, used only to reach MIN_CONCEPTS.
_CONTEXT_CHARACTERS = 2000

Item = TypeVar("Item")


@dataclass(frozen=True)
class Topic:
    title: str
    folder: str
    members: tuple[int, ...]  # Positions in the statements that were grouped.
    concepts: tuple[Phrase, ...]


@dataclass(frozen=True)
class _Either:
    first: Container[str]
    second: Container[str]

    def __contains__(self, name: object) -> bool:
        return name in self.first or name in self.second


def group_by_topic(
    statements: Sequence[Statement],
    vectors: Vectors | None,
    known: Container[str],
    pulse: Callable[[], None] = lambda: None,
) -> list[Topic]:
    """Put every statement in exactly one topic. `vectors` holds a unit row for each, if there is a model."""

    def pulsing(items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            pulse()
            yield item

    spread = Counter(
        p.concept for s in pulsing(statements) for p in extract_concepts(s.text, known) if p.score >= _GOOD_SCORE
    )
    # A name that recurs tonight is treated as one of the vault's, so that the new notes link to each other.
    names = _Either({concept for concept, count in spread.items() if count > 1}, known)
    phrases = [extract_concepts(statement.text, names) for statement in pulsing(statements)]
    groups = sorted(pulsing(_groups(statements, phrases, vectors)))
    drafts = [
        Draft(own := [statements[row] for row in rows], _concepts(own, [phrases[row] for row in rows], names))
        for rows in pulsing(groups)
    ]
    return [
        Topic(title, folder, tuple(rows), draft.concepts)
        for rows, draft, title, folder in zip(groups, drafts, titles(drafts), folders(drafts, known), strict=True)
    ]


def _groups(
    statements: Sequence[Statement], phrases: list[list[Phrase]], vectors: Vectors | None
) -> Iterator[list[int]]:
    projects = defaultdict(list)
    for row, statement in enumerate(statements):
        projects[statement.project].append(row)
    for rows in projects.values():
        terms = [[term for p in phrases[row] for term in (p.concept, *p.concept.split("-"))] for row in rows]
        sessions = [statements[row].sources[0].uri if statements[row].sources else str(row) for row in rows]
        for group in cluster(terms, None if vectors is None else vectors[rows], sessions):
            yield [rows[member] for member in group]


def _concepts(
    statements: Sequence[Statement], phrases: list[list[Phrase]], known: Container[str]
) -> tuple[Phrase, ...]:
    own = _pooled(phrases)
    chosen = {phrase.concept: phrase for phrase in own[:MAX_CONCEPTS] if phrase.score >= _GOOD_SCORE}
    if len(chosen) < MIN_CONCEPTS:
        contexts = dict.fromkeys(statement.context[:_CONTEXT_CHARACTERS] for statement in statements)
        near = _pooled([extract_concepts(context, known) for context in contexts])
        near = [replace(phrase, score=round(phrase.score / 2, 3)) for phrase in near]
        words = {word for concept in chosen for word in concept.split("-")}
        # "webhook" adds little to "payment webhook", so it is the last resort.
        for phrase in sorted([*own, *near], key=lambda phrase: (phrase.concept in words, -phrase.score)):
            if len(chosen) < MIN_CONCEPTS:
                chosen.setdefault(phrase.concept, phrase)
    return tuple(chosen.values())


def _pooled(phrases: list[list[Phrase]]) -> list[Phrase]:
    pool: dict[str, Phrase] = {}
    for phrase in itertools.chain.from_iterable(phrases):
        seen = pool.get(phrase.concept)
        pool[phrase.concept] = replace(seen, score=round(seen.score + phrase.score, 3)) if seen else phrase
    return sorted(pool.values(), key=lambda phrase: -phrase.score)
