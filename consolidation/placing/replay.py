"""Gathers the sessions that are new since the last sleep (N1), and scores them (N2)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nightfold.consolidation.distil.prose import MAX_LINE_CHARACTERS
from nightfold.consolidation.marks import REPLAYED
from nightfold.consolidation.night import Night
from nightfold.consolidation.placing.facts import Fact
from nightfold.consolidation.report import Replayed
from nightfold.consolidation.statement import Statement
from nightfold.memory.markdown.note import SESSION_KINDS
from nightfold.memory.markdown.passages import links_of
from nightfold.memory.markdown.sessions import Session
from nightfold.memory.wording import counted

POINTS = {"decision": 3, "lesson": 3, "insight": 2, "fix": 2}
PATTERN_POINTS = 2
NOVELTY_POINTS = 2  # Without it, a session whose one decision is plain and new would be lost.
NOVELTY_CONFIDENCE = 0.6
# Nearness to the focus takes no points away: a new decision on the main subject matters most of all.
NEW_SUBJECT_POINTS, NEW_SUBJECT_NOVELTY = 1, 0.9
LINKS_PER_POINT = 3
_TRIVIAL_WORDS = 30


@dataclass(frozen=True)
class Pending:
    path: str
    modified: float
    mark: dict[str, Any]  # What the last replay of this file recorded, if there was one.


def gather(night: Night) -> list[Pending]:
    """Oldest first, so that the first wording of a fact is the one kept."""
    marks = night.store.state.all_learned(REPLAYED)
    sessions = night.store.index.rows(
        f"""SELECT path, checksum, modified FROM notes WHERE kind IN {SESSION_KINDS}
            ORDER BY coalesce(created, modified), path"""
    )
    asked_for = _active_since(night)
    pending = []
    for path, checksum, modified in sessions:
        mark = marks.get(path, {})
        if asked_for is not None:
            if path in asked_for:
                pending.append(Pending(path, modified, {**mark, "seen": []}))
        elif mark.get("checksum") != checksum or (not mark["with_model"] and night.embedder):
            pending.append(Pending(path, modified, mark))
    return pending


def _active_since(night: Night) -> set[str] | None:
    if not night.since:
        return None
    spoken = f"""SELECT DISTINCT path FROM notes JOIN passages ON note_id = notes.id
                 WHERE kind IN {SESSION_KINDS} AND coalesce(time, created, modified) >= ?"""
    return set(night.store.index.column(spoken, (night.since.timestamp(),)))


def score_session(
    session: Session,
    found: Sequence[tuple[Statement, Fact]],
    promote_score: int,
    novelty: Callable[[Statement], float | None],
) -> Replayed:
    # A template counts once, for the session in which it first appeared.
    counting = [(s, fact) for s, fact in found if not fact.is_template or (not fact.path and fact.statements[0] is s)]
    kinds = [statement.kind for statement, _ in counting]
    points = {counted(kinds.count(k), k, "fixes" if k == "fix" else None): POINTS[k] for k in POINTS if k in kinds}
    if any(len(fact.sessions) > 1 and not fact.is_template for _, fact in counting):
        points["a pattern across sessions"] = PATTERN_POINTS
    if new := [
        s for s, fact in counting if s.score >= NOVELTY_CONFIDENCE and not fact.path and fact.statements[0] is s
    ]:
        points["plainly stated and new"] = NOVELTY_POINTS
    if any((novelty(statement) or 0) >= NEW_SUBJECT_NOVELTY for statement in new):
        points["far from the recent focus"] = NEW_SUBJECT_POINTS
    links = len({link.concept for turn in session.turns for link in links_of(turn.text)} - {""})
    if links >= LINKS_PER_POINT:
        points[counted(links, "WikiLink")] = links // LINKS_PER_POINT
    score = sum(points.values())
    reasons = [f"{name} (+{value})" for name, value in points.items()]
    if dumps := sum(len(line) > MAX_LINE_CHARACTERS for turn in session.turns for line in turn.text.split("\n")):
        reasons.append(f"passed over {counted(dumps, 'line')} of more than {MAX_LINE_CHARACTERS:,} characters")
    if len(counting) < len(found):
        reasons.append("repeats a template, which counts once")
    elif not found and sum(len(turn.text.split()) for turn in session.turns) < _TRIVIAL_WORDS:
        reasons.append("trivial: hardly anything was said")
    elif not found:
        reasons.append("routine: no new decision, lesson, insight or fix")
    elif score < promote_score:
        reasons.append(f"under the promotion score of {promote_score}")
    return Replayed(session.uri, session.title, score, tuple(reasons), score >= promote_score, links >= LINKS_PER_POINT)
