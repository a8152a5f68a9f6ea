"""Merges statements that say the same thing, so that a restated fact gains a source and not a copy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from nightfold.consolidation.distil import same_fact
from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.replacing.rivalry import are_rivals
from nightfold.consolidation.statement import Source, Statement
from nightfold.memory.database import as_json
from nightfold.memory.embedding.model import Embedder, Vectors
from nightfold.memory.index.terms import look_up, match_any
from nightfold.memory.index.words import query_words
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.store import Store
from nightfold.memory.vault import uri_of

_CANDIDATES = 4
_RAREST_TERMS = 4
TEMPLATE_SESSIONS = 5  # People seldom repeat themselves word for word this often; scripts do.
MOST_SESSIONS_CITED = 10


@dataclass(eq=False)
class Fact:
    """One thing that is true, in the wording in which it was first said."""

    text: str
    statements: list[Statement] = field(default_factory=list)  # Tonight's, and those that were waiting.
    path: str | None = None  # The note that has it already.
    cited: frozenset[tuple[str, int]] = frozenset()  # The URIs and lines that this note cites for it.

    @property
    def sessions(self) -> set[str]:
        return {uri for uri, _ in self.cited} | {statement.sources[0].uri for statement in self.statements}

    @property
    def is_template(self) -> bool:
        wordings = {fingerprint(self.text), *(fingerprint(statement.text) for statement in self.statements)}
        return len(wordings) == 1 and len(self.sessions) >= TEMPLATE_SESSIONS

    @property
    def new_sources(self) -> tuple[Source, ...]:
        """One statement's sources from each session that is not cited yet, up to a limit."""
        sessions, sources = {uri for uri, _ in self.cited}, list[Source]()
        for statement in self.statements:
            if statement.sources[0].uri not in sessions and len(sessions) < MOST_SESSIONS_CITED:
                sessions.add(statement.sources[0].uri)
                sources += statement.sources
        return tuple(sources)


class Facts:
    def __init__(self, store: Store, embedder: Embedder | None) -> None:
        self._store = store
        self._embedder = embedder
        self._vectors: dict[str, Vectors] = {}
        self._kept: dict[int, Fact] = {}  # By passage id.
        self._new: list[Fact] = []
        self._new_vectors = np.zeros((0, 0), np.float32)
        self._new_words: list[set[str]] = []
        self._kept_ids = np.array(store.index.column("SELECT id FROM passages WHERE is_statement"), np.int64)

    def __iter__(self) -> Iterator[Fact]:
        return (fact for fact in (*self._kept.values(), *self._new) if fact.statements)

    def vector(self, text: str) -> Vectors | None:
        if self._embedder and text not in self._vectors:
            self._vectors[text] = self._embedder.embed([without_brackets(text)])[0]
        return self._vectors.get(text)

    def add(self, statement: Statement) -> Fact:
        text = statement.text
        candidates = [*self._nearest_kept(text), *self._nearest_new(text)]
        fact = next((fact for fact in candidates if fingerprint(fact.text) == fingerprint(text)), None)
        fact = fact or next((fact for fact in candidates if self._restates(fact, statement)), None) or self._start(text)
        fact.statements.append(statement)
        return fact

    def _restates(self, fact: Fact, statement: Statement) -> bool:
        first, second = self.vector(fact.text), self.vector(statement.text)
        cosine = None if first is None or second is None else float(first @ second)
        kept, said = without_brackets(fact.text), without_brackets(statement.text)
        return same_fact(kept, said, cosine) and not are_rivals(kept, said)

    def _start(self, text: str) -> Fact:
        if (vector := self.vector(text)) is not None:
            if len(self._new) == len(self._new_vectors):
                self._new_vectors = np.resize(self._new_vectors, (2 * len(self._new) + 16, len(vector)))
            self._new_vectors[len(self._new)] = vector
        self._new_words.append(set(query_words(text)))
        self._new.append(Fact(text))
        return self._new[-1]

    def _nearest_new(self, text: str) -> list[Fact]:
        if (vector := self.vector(text)) is not None and self._new:
            closeness = self._new_vectors[: len(self._new)] @ vector
        else:
            words = set(query_words(text))
            closeness = np.array([len(words & other) / (len(words | other) or 1) for other in self._new_words])
        return [self._new[index] for index in np.argsort(-closeness, kind="stable")[:_CANDIDATES]]

    def _nearest_kept(self, text: str) -> list[Fact]:
        if not len(self._kept_ids):
            return []
        ids = []
        if (vector := self.vector(text)) is not None:
            ids += self._store.passage_vectors.nearest(vector, _CANDIDATES, self._kept_ids)[0].tolist()
        if terms := sorted(
            (t for t in look_up(self._store.index, query_words(text)) if t.id), key=lambda t: t.passages
        ):
            ids += self._store.index.column(
                """SELECT id FROM passage_terms CROSS JOIN passages ON id = passage_terms.rowid
                   WHERE passage_terms MATCH ? AND is_statement ORDER BY bm25(passage_terms) LIMIT ?""",
                (match_any(terms[:_RAREST_TERMS]), _CANDIDATES),
            )
        self._load([passage_id for passage_id in ids if passage_id not in self._kept])
        return [self._kept[passage_id] for passage_id in dict.fromkeys(ids) if passage_id in self._kept]

    def _load(self, ids: list[int]) -> None:
        index = self._store.index
        for passage_id, text, path in index.rows(
            """SELECT passages.id, text, path FROM passages JOIN notes ON notes.id = note_id
               WHERE passages.id IN (SELECT value FROM json_each(?))""",
            (as_json(ids),),
        ):
            cited = index.rows("SELECT path, line FROM citations WHERE passage_id = ?", (passage_id,))
            self._kept[passage_id] = Fact(text, path=path, cited=frozenset((uri_of(p), line) for p, line in cited))
