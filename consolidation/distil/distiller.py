"""Turns a session into the few statements that are worth keeping."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nightfold.consolidation.distil.candidates import Candidate, candidates
from nightfold.consolidation.distil.classifier import KINDS, fit, shipped_classifier, shipped_examples
from nightfold.consolidation.distil.completeness import stands_alone
from nightfold.consolidation.distil.features import plain
from nightfold.consolidation.distil.gate import is_wording
from nightfold.consolidation.distil.joining import adjacent, gather, is_passing, related
from nightfold.consolidation.distil.restating import adds_nothing
from nightfold.consolidation.distil.standing import is_user
from nightfold.consolidation.distil.subjects import detach, leans_back, name_subject
from nightfold.consolidation.distil.vocabulary import specific_words
from nightfold.consolidation.distil.wording import as_sentence, resolve_dates
from nightfold.consolidation.statement import Kind, Source, Statement
from nightfold.memory.embedding.model import DEFAULT_MODEL, Embedder, Vectors
from nightfold.memory.markdown.sessions import Session
from nightfold.memory.secrets import holds_secret

MAX_STATEMENTS = 40  # For each session.
KEEP_ODDS, KEEP_ODDS_WITHOUT_MODEL = 0.4, 1.0  # Log-odds.

_WORTH_EMBEDDING = -3.5  # Lexical log-odds under which the embedding never rescues a sentence.
_MAX_EMBEDDED = 600  # For each session.
_PAIR_PRIOR = -0.5
_FREE_IN_TURN, _TURN_STEP = 2, 0.6  # Each further statement from one turn needs this much more log-odds.
_FREE_IN_SESSION, _SESSION_STEP, _MAX_SESSION_RISE = 6, 0.15, 1.0
_WORK_RISE = 0.35  # Talk about the code in hand is far more often passing than the examples suggest.
_SAME_DIAGNOSIS_COSINE, _SAME_DIAGNOSIS_WORDS = 0.62, 3
_ANNOUNCED_KIND = 3.0
_EARLIER_SENTENCES = 30
_CONTEXT_SENTENCES, _CONTEXT_WORDS, _REQUEST_WORDS = 6, 220, 80


@dataclass(frozen=True)
class _Scored:
    places: tuple[int, ...]  # Indexes of candidates.
    odds: float
    kind: Kind
    vector: Vectors | None


class Distiller:
    """With no embedder it judges by wording alone, and keeps less. `keep_odds` is the threshold, in log-odds."""

    def __init__(self, embedder: Embedder | None) -> None:
        self._embedder = embedder
        self._lexical = self._classifier = shipped_classifier("lexical")
        self.keep_odds = KEEP_ODDS if embedder else KEEP_ODDS_WITHOUT_MODEL
        if embedder:
            default = embedder.name == DEFAULT_MODEL
            self._classifier = shipped_classifier("embedded") if default else fit(shipped_examples(), embedder)

    def distil(self, session: Session) -> list[Statement]:
        """The session's statements, in the order in which they were said."""
        found = candidates(session)
        ranked = [scored for scored in self._score(found) if scored.odds >= self.keep_odds]
        strong = {scored.places[0] for scored in ranked if len(scored.places) == 1}
        kept: dict[int, tuple[Statement, _Scored]] = {}
        taken: set[int] = set()
        # A sentence that is good alone goes before a pair, which could only dilute it.
        for scored in sorted(ranked, key=lambda scored: (len(scored.places), -scored.odds)):
            if len(kept) == MAX_STATEMENTS:
                break
            rise = _rise(found[scored.places[0]], [found[place] for place in kept])
            if not taken.isdisjoint(scored.places) or scored.odds < self.keep_odds + rise:
                continue
            places = gather(list(scored.places), found, taken, strong)
            statement = _statement(session, found, places, scored)
            if statement and not any(_repeats(statement, scored, *other) for other in kept.values()):
                kept[places[0]] = statement, scored
                taken.update(place + item for place in places for item in range(len(found[place].sentences)))
        return [kept[place][0] for place in sorted(kept)]

    def _score(self, found: Sequence[Candidate]) -> list[_Scored]:
        """Score every sound sentence and related pair by its wording, and the promising ones by embedding too."""
        groups = _groups(found)
        texts = [" ".join(found[place].text for place in group) for group in groups]
        priors = np.array([found[group[0]].prior + _PAIR_PRIOR * (len(group) - 1) for group in groups])
        odds = self._lexical.scores(texts)[:, 0] + priors
        best = [int(row) for row in np.argsort(-odds, kind="stable")[:_MAX_EMBEDDED] if odds[row] >= _WORTH_EMBEDDING]
        texts = [texts[row] for row in best]
        vectors = self._embedder.embed([plain(text) for text in texts]) if self._embedder and texts else None
        scored = []
        for rank, (row, (keep, *kinds)) in enumerate(zip(best, self._classifier.scores(texts, vectors), strict=True)):
            if announced := found[groups[row][0]].announced:
                kinds[KINDS.index(announced)] += _ANNOUNCED_KIND
            vector = None if vectors is None else vectors[rank]
            scored.append(_Scored(groups[row], float(keep + priors[row]), KINDS[int(np.argmax(kinds))], vector))
        return scored


def _groups(found: Sequence[Candidate]) -> list[tuple[int, ...]]:
    groups: list[tuple[int, ...]] = [(place,) for place, candidate in enumerate(found) if candidate.sound]
    for place, (first, second) in enumerate(pairwise(found)):
        linked = adjacent(first, second) and (leans_back(second.text) or related(first, second))
        if linked and not (is_passing(first) or is_passing(second)):
            groups.append((place, place + 1))
    return groups


def _rise(candidate: Candidate, kept: Sequence[Candidate]) -> float:
    """How far the bar is raised. The more a turn or a session has given, the less likely that the rest is new."""
    if candidate.marks & {"explicit", "announced", "under_announcement", "from_user"}:
        return 0.0
    in_turn = sum(other.first.turn == candidate.first.turn for other in kept)
    turn = _TURN_STEP * max(in_turn + 1 - _FREE_IN_TURN, 0)
    if candidate.marks & {"concrete", "concluding"}:
        return turn / 3
    return _WORK_RISE + turn + min(_SESSION_STEP * max(len(kept) + 1 - _FREE_IN_SESSION, 0), _MAX_SESSION_RISE)


def _repeats(new: Statement, scored: _Scored, kept: Statement, kept_scored: _Scored) -> bool:
    """Whether a statement goes over the ground of a better one. A decision may be a change of mind, so it stays."""
    if new.kind == "decision" or scored.vector is None or kept_scored.vector is None:
        return adds_nothing(kept.text, new.text, None)
    cosine = float(scored.vector @ kept_scored.vector)
    # While a bug is hunted its cause is said several times, each time with other names from the code.
    shared = specific_words(new.text) & specific_words(kept.text)
    hunted = new.kind == kept.kind == "fix" and "`" in kept.text and len(shared) >= _SAME_DIAGNOSIS_WORDS
    return (hunted and cosine >= _SAME_DIAGNOSIS_COSINE) or adds_nothing(kept.text, new.text, cosine)


def _statement(session: Session, found: Sequence[Candidate], places: list[int], scored: _Scored) -> Statement | None:
    """None if the sentences cannot be made to stand alone."""
    parts = [found[place] for place in places]
    earlier = [candidate.text for candidate in reversed(found[max(0, places[0] - _EARLIER_SENTENCES) : places[0]])]
    opening: str | None = parts[0].text
    if leans_back(parts[0].text):
        opening = detach(parts[0].text, earlier[0] if earlier else "")
    if not opening:
        return None
    texts = []
    for part, text in zip(parts, [opening, *(part.text for part in parts[1:])], strict=True):
        when = session.turns[part.first.turn].when
        texts.append(as_sentence(resolve_dates(text, when.date()) if when else text))
    if not (named := name_subject(" ".join(texts), earlier)) or holds_secret(named) or not stands_alone(named):
        return None
    return Statement(
        text=named,
        kind=scored.kind,
        sources=tuple(Source(session.uri, said.line, said.quote) for part in parts for said in part.sentences),
        score=round(1 / (1 + math.exp(-scored.odds)), 3),
        when=session.turns[parts[0].first.turn].when,
        context=_context(session, found, places[0]),
        project=session.project,
    )


def _context(session: Session, found: Sequence[Candidate], place: int) -> str:
    """The user's latest request, then the prose on either side of the statement within its turn."""
    turn = found[place].first.turn
    asked = next((index for index in range(turn - 1, -1, -1) if is_user(session.turns[index])), None)
    request = [candidate for candidate in found[:place] if candidate.first.turn == asked]
    window = found[max(0, place - _CONTEXT_SENTENCES) : place + _CONTEXT_SENTENCES + 1]
    around = [candidate for candidate in window if candidate.first.turn == turn]
    return "\n\n".join(filter(None, (_prose(request, _REQUEST_WORDS), _prose(around, _CONTEXT_WORDS))))


def _prose(parts: Sequence[Candidate], limit: int) -> str:
    """Whole sentences up to a number of words."""
    texts = []
    for part in parts:
        length = len(part.text.split())
        if 0 < length <= limit and is_wording(part.text):
            texts.append(as_sentence(part.text))
            limit -= length
    return " ".join(texts)
