"""The session passages that questions have recalled, and the sentences in them that answer those questions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from nightfold.consolidation.distil import Distiller
from nightfold.consolidation.distil.candidates import Candidate, candidates
from nightfold.consolidation.distil.completeness import stands_alone
from nightfold.consolidation.distil.subjects import leans_back, name_subject
from nightfold.consolidation.distil.wording import as_sentence, masked, resolve_dates
from nightfold.consolidation.marks import REFUSED, fingerprint
from nightfold.consolidation.night import Night
from nightfold.consolidation.proof.probes import judges
from nightfold.consolidation.statement import Source, Statement
from nightfold.memory.index.traits import ROLES
from nightfold.memory.index.words import query_words, stem
from nightfold.memory.markdown.sessions import Session
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.secrets import holds_secret

_SHARED_WORDS, _LEAST_COSINE = 2, 0.5  # Either shows that a sentence bears on a question.
_MOST_SENTENCES = 2  # From one passage.
# Being asked for makes a plain fact worth keeping, but not a guess, an order or the state of the work in hand.
_PASSING = frozenset(
    {"guess", "test_run", "wish", "locates", "under_passing", "leads_on", "shouts", "pasted", "errand", "self_review"}
    | {"venting", "under_way", "weighing"}
)
_SPEAKER, _LISTENER = re.compile(r"\b(?:I|[Mm]y|me)\b"), re.compile(r"(?i)\byour?\b")


@dataclass(frozen=True)
class Recalled:
    path: str
    line: int
    text: str
    questions: tuple[str, ...]  # No two have the same words.

    def holds(self, source: Source) -> bool:
        is_within = 0 <= source.line - self.line <= self.text.count("\n") + 1
        return is_within and " ".join(source.quote.split()) in " ".join(self.text.split())


def recalled_passages(night: Night) -> list[Recalled]:
    """Searches that the gate judges by are left out, since a note made to fit them would prove nothing."""
    state, asked = night.store.state, defaultdict[tuple[str, int], dict[frozenset[str], str]](dict)
    probes = {query for query in state.column("SELECT DISTINCT query FROM useful_searches") if judges(query)}
    probes = set(map(fingerprint, {*probes, *state.column("SELECT query FROM pinned_probes")}))
    for path, line, query in state.rows("SELECT path, line, query FROM recalls ORDER BY path, line, query"):
        night.pulse()
        if fingerprint(query) not in probes:
            asked[path, line].setdefault(_stems(query), query)
    texts = "SELECT text FROM notes JOIN passages ON note_id = notes.id WHERE path = ? AND line = ? ORDER BY position"
    return [
        Recalled(*place, " ".join(parts), tuple(questions.values()))
        for place, questions in asked.items()
        if (parts := night.store.index.column(texts, place))  # A long line is cut into several passages.
    ]


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, query_words(without_brackets(text))))


def answered(night: Night, text: str, questions: Sequence[str]) -> int:
    """How many of the questions the text bears on, by their words or their meaning."""
    own = _stems(text)
    others = [q for q in questions if len(_stems(q) & own) < min(_SHARED_WORDS, max(len(_stems(q)), 1))]
    if others and (embedder := night.embedder):
        vectors = embedder.embed([without_brackets(text), *others])
        return len(questions) - int((vectors[1:] @ vectors[0] < _LEAST_COSINE).sum())
    return len(questions) - len(others)


class Answers:
    """The statements that one session's recalled passages give."""

    def __init__(self, night: Night, session: Session) -> None:
        self._night, self._session = night, session
        self._candidates = candidates(session)

    @cached_property
    def _distilled(self) -> list[Statement]:
        return Distiller(self._night.embedder).distil(self._session)

    def of(self, passage: Recalled) -> list[Statement]:
        """Those that bear on at least half of its questions. Some may be in a note already."""
        statements = dict.fromkeys(filter(None, (self._statement(c, passage) for c in self._candidates)))
        scored = [(answered(self._night, statement.text, passage.questions), statement) for statement in statements]
        best = sorted(scored, key=lambda pair: -pair[0])[:_MOST_SENTENCES]
        bearing = [statement for count, statement in best if 2 * count >= len(passage.questions)]
        return [statement for statement in bearing if not self._is_refused(statement)]

    def _statement(self, candidate: Candidate, passage: Recalled) -> Statement | None:
        sources = tuple(Source(self._session.uri, said.line, said.quote) for said in candidate.sentences)
        if not candidate.sound or not passage.holds(sources[0]):
            return None
        # Replay's wording is the one that a note has, or that was refused.
        distilled = next((s for s in self._distilled if sources[0] in s.sources), None)
        if distilled and (distilled.sources == sources or self._is_refused(distilled)):
            return distilled
        return distilled if leans_back(candidate.text) else self._alone(candidate, sources, passage)

    def _is_refused(self, statement: Statement) -> bool:
        return bool(self._night.learned(REFUSED, fingerprint(statement.text)))

    def _alone(self, candidate: Candidate, sources: tuple[Source, ...], passage: Recalled) -> Statement | None:
        session = self._session
        turn = session.turns[candidate.first.turn]
        if candidate.marks & _PASSING or _LISTENER.search(masked(candidate.text)):
            return None
        text = name_subject(
            as_sentence(resolve_dates(candidate.text, turn.when.date()) if turn.when else candidate.text), []
        )
        if not text or holds_secret(text) or not stands_alone(text):
            return None
        if _SPEAKER.search(masked(text)):
            if turn.speaker.lower() in ROLES - {"user", "human"}:  # An agent's "I" tells of its work.
                return None
            text = f"{'The user' if turn.speaker.lower() in ROLES else turn.speaker} said: “{text}”"
        kind = candidate.announced or "insight"
        return Statement(text, kind, sources, when=turn.when, context=self._around(passage), project=session.project)

    def _around(self, passage: Recalled) -> str:
        """The passage's sound sentences, from which more concepts may be drawn."""
        sound = (c for c in self._candidates if c.sound and passage.holds(Source("", c.first.line, c.first.quote)))
        return " ".join(as_sentence(candidate.text) for candidate in sound)
