"""Replays new sessions, and turns what the promoted ones said into linked notes (replay and slow wave)."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from nightfold.consolidation.changes import Changes
from nightfold.consolidation.cycles import REACH
from nightfold.consolidation.learning.focus import novelty
from nightfold.consolidation.learning.strengthening import written_together
from nightfold.consolidation.marks import OPEN_SECONDS, REFUSED, REPLAYED, fingerprint
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.placing.distilled import DISTILLING, read_statements, session_item
from nightfold.consolidation.placing.facts import Facts
from nightfold.consolidation.placing.replay import Pending, gather, score_session
from nightfold.consolidation.placing.slow_wave import SlowWave
from nightfold.consolidation.placing.waiting import load_waiting, too_few_links, waiting_changes
from nightfold.consolidation.report import Replayed, Waiting
from nightfold.consolidation.statement import Statement
from nightfold.memory.errors import NightfoldError
from nightfold.memory.markdown.sessions import Session, parse_session
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.recovery.steady_clock import steady_time
from nightfold.memory.vault import NoteFile, uri_of
from nightfold.memory.wording import counted


@dataclass(frozen=True)
class _Replay:
    pending: Pending
    file: NoteFile
    session: Session
    statements: list[Statement] = field(default_factory=list)  # Only those that no earlier sleep saw in this session.
    with_model: bool = False


def episodic_consolidation(night: Night) -> Outcome:
    if night.cycle > 1:
        return _retry(night)
    if not (pending := gather(night)):
        return Outcome("no session is new since the last sleep", skipped=True)
    if night.report.depth == "micro":
        return Outcome(f"gathered {counted(len(pending), 'session')}; a micro-nap goes no further")
    night.enter("N2")
    replays, still_open, problems = _distil(night, pending)
    if not replays:
        reason = "the only new sessions are still open" if still_open else "no session could be replayed"
        return Outcome(reason, findings={"replayed": still_open}, skipped=True, problems=problems)

    facts, waited = Facts(night.store, night.embedder), load_waiting(night)
    for statement, _ in waited:
        night.pulse()
        facts.add(statement)
    scores = _score(night, facts, replays)
    promoted = {score.uri for score in scores if score.promoted}
    summary = f"replayed {counted(len(replays), 'session')} and promoted {len(promoted)}"
    if not night.reaches_slow_wave:
        return Outcome(
            f"{summary}; a light sleep writes no notes", findings={"replayed": scores + still_open}, problems=problems
        )

    night.enter("N3")
    promoted |= {statement.sources[0].uri for statement, was_promoted in waited if was_promoted}
    changes, findings = _slow_wave(night, facts, promoted)
    for replay, score in zip(replays, scores, strict=True):
        night.pulse()
        _mark_replayed(night, replay, score, changes)
    summary += f"; wrote to {counted(len(changes.notes), 'note')}"
    return Outcome(summary, changes, {**findings, "replayed": scores + still_open}, problems=problems)


def _score(night: Night, facts: Facts, replays: list[_Replay]) -> list[Replayed]:
    found = []
    for done, replay in enumerate(replays):
        night.progress("Comparing", done, len(replays))
        found.append([(statement, facts.add(statement)) for statement in replay.statements])

    def novelty_of(statement: Statement) -> float | None:
        return None if (vector := facts.vector(statement.text)) is None else novelty(night, vector)

    scores = []
    for replay, own in zip(replays, found, strict=True):  # Only now is it known what other sessions also say.
        night.pulse()
        scores.append(score_session(replay.session, own, night.store.settings.promote_score, novelty_of))
    return scores


def _retry(night: Night) -> Outcome:
    """A later cycle looks further for the links that promoted statements lacked. The others go on waiting."""
    if not any(topic == REPLAYED for topic, _ in night.changes.learned):
        return Outcome("no session was replayed tonight", skipped=True)
    waited = load_waiting(night)
    if not (retried := [s for s, promoted in waited if promoted][-REACH[night.cycle].retried :]):
        return Outcome("no statement of a promoted session is waiting for links", skipped=True)
    facts = Facts(night.store, night.embedder)
    for statement in retried:
        night.pulse()
        facts.add(statement)
    wave = SlowWave(night, facts)
    unlinked = wave.place(list(facts))
    placed = [fact for fact in facts if fact not in unlinked]
    summary = (
        f"looked further for links, and placed {len(placed)} of {counted(len(placed) + len(unlinked), 'statement')}"
    )
    if not placed:
        return Outcome(summary)
    gone = {statement for fact in placed for statement in fact.statements}
    texts = {without_brackets(statement.text) for statement in gone}
    changes = Changes(wave.changes(), learned=waiting_changes(night, [pair for pair in waited if pair[0] not in gone]))
    still_waiting = [waiting for waiting in night.report.waiting if waiting.text not in texts]
    return Outcome(summary, changes, {"notes": wave.reports(), "waiting": still_waiting})


def _read(night: Night, pending: list[Pending]) -> tuple[list[_Replay], list[Replayed], list[str]]:
    """The sessions that are ready, as yet without statements; those still open; and those that cannot be read."""
    ready, still_open, problems = [], [], []
    for item in pending:
        night.pulse()
        try:
            file = night.store.vault.read(item.path)
        except (OSError, NightfoldError) as error:  # It must not cost the others their night.
            problems.append(f"{uri_of(item.path)} could not be read: {error}")
            continue
        if not (session := parse_session(uri_of(item.path), file.text)):
            continue
        # A copied file looks new, so a turn's own time is the better guide.
        last = session.turns[-1].when if session.turns else None
        silence = abs(night.now.timestamp() - (last.timestamp() if last else item.modified))  # A clock can be set back.
        if session.is_open and silence < OPEN_SECONDS:
            still_open.append(Replayed(session.uri, session.title, 0, ("still open",), False))
        else:
            ready.append(_Replay(item, file, session))
    return ready, still_open, problems


def _distil(night: Night, pending: list[Pending]) -> tuple[list[_Replay], list[Replayed], tuple[str, ...]]:
    ready, still_open, problems = _read(night, pending)
    with_model = bool(ready) and night.embedder is not None
    items = {one.session.uri: session_item(one.session.uri, one.file.text, with_model=with_model) for one in ready}
    swept = night.sweep(DISTILLING, items, "Replaying")
    replays, refused = [], night.store.state.all_learned(REFUSED)
    for replay in (one for one in ready if one.session.uri in swept.results):
        said, passed = read_statements(swept.results[replay.session.uri]), {*replay.pending.mark.get("seen", ())}
        fresh = [s for s in said if (key := fingerprint(s.text)) not in passed and key not in refused]
        replays.append(replace(replay, statements=fresh, with_model=with_model))
    return replays, still_open, (*problems, *swept.problems)


def _slow_wave(night: Night, facts: Facts, promoted: set[str]) -> tuple[Changes, dict[str, object]]:
    settings = night.store.settings
    ready = [fact for fact in facts if fact.path or fact.sessions & promoted]
    wave = SlowWave(night, facts)
    unlinked = wave.place(ready)
    is_placed = set(ready)
    unpromoted = [fact for fact in facts if fact not in is_placed]
    waiting = [
        (s, is_ready)
        for group, is_ready in ((unlinked, True), (unpromoted, False))
        for f in group
        for s in f.statements
    ]
    reasons = [(fact, too_few_links(night)) for fact in unlinked]
    reasons += [(fact, f"its session scored under {settings.promote_score}") for fact in unpromoted]
    changes = Changes(notes=wave.changes(), learned=waiting_changes(night, waiting))
    return changes, {"notes": wave.reports(), "waiting": [Waiting(without_brackets(f.text), why) for f, why in reasons]}


def _mark_replayed(night: Night, replay: _Replay, score: Replayed, changes: Changes) -> None:
    path, mark = replay.file.path, replay.pending.mark
    changes.edges += written_together(
        night.store,
        path,
        mark.get("lines", 0),
        promoted=score.promoted,
        now=steady_time(night.store, night.now).timestamp(),
    )
    changes.learned[REPLAYED, path] = {
        "checksum": replay.file.checksum,
        "lines": replay.file.text.count("\n"),
        "seen": sorted({*mark.get("seen", ()), *(fingerprint(statement.text) for statement in replay.statements)}),
        # A replay without the model is more cautious, so it is repeated once there is one.
        "with_model": replay.with_model,
    }
    if score.promoted:
        changes.accessed.append(path)
