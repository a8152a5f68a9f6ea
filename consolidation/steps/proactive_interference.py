"""Finds facts that a later one has replaced, and evidence for open assumptions, with an NLI model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from nightfold.consolidation.changes import Changes
from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.replacing.bearing import Bearing, bearings
from nightfold.consolidation.replacing.history import History, mark_for, note_change
from nightfold.consolidation.replacing.rivalry import Rivalry, rivalry
from nightfold.consolidation.replacing.said import KINDS, Said, Sayings
from nightfold.consolidation.report import Kept, NoteReport, Superseded
from nightfold.consolidation.review.contradiction import contradiction
from nightfold.consolidation.review.proposal import propose
from nightfold.consolidation.sweeps.inference import Judgement, judge, why_unjudged
from nightfold.memory.embedding.model import Pair
from nightfold.memory.markdown.note import AGENT, DISTILLED
from nightfold.memory.markdown.revisions import Revision
from nightfold.memory.markdown.sleep_block import Entry
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.reasoning.assumptions import IS_ASSUMPTION
from nightfold.memory.search.superseded import REPLACED
from nightfold.memory.vault import uri_of
from nightfold.memory.wording import counted

_NOTES_SEEN = "fact_notes_seen"  # By path: the version that was read, or the passage to go on from.
_PAIRS_SEEN = "fact_pairs_seen"  # What was judged or revised, and so is not done again.
_MOST_PAIRS, _MOST_PASSAGES = 48, 5_000  # In one night. The next carries on.


class _Note(NamedTuple):
    path: str
    kind: str
    version: str  # The start of its checksum.


@dataclass(frozen=True)
class _Rivals:
    old: Said
    new: Said
    rivalry: Rivalry


def proactive_interference(night: Night) -> Outcome:
    if not night.reaches_slow_wave:
        return Outcome("a nap compares no facts", skipped=True)
    earlier = [deepcopy(change) for change in night.changes.notes if change.step == proactive_interference.__name__]
    changes, sayings = Changes(earlier), Sayings(night.store)
    history = History(night.store, night.all_learned(REPLACED), changes)
    history.drop_orphans()
    changed = _changed_notes(night) if night.cycle == 1 else []
    rivals = _gather(night, sayings, history, changed, changes)
    evidence = _unseen_bearings(night, sayings, history) if changed else []
    if len(evidence) > _MOST_PAIRS:  # A note is left unread, so that the next night comes back for the rest.
        evidence, changes.learned[_NOTES_SEEN, changed[0].path] = evidence[:_MOST_PAIRS], None
    asked: list[Rivalry | Bearing] = [*(pair.rivalry for pair in rivals.values()), *evidence]
    questions = list(dict.fromkeys(question for item in asked for question in item.questions))
    if (judgements := judge(night, questions)) is None:
        return Outcome(f"{why_unjudged(night)}; a later sleep compares the facts that wait", skipped=True)

    answers = dict(zip(questions, judgements, strict=True))
    changes.learned |= {(_PAIRS_SEEN, key): True for key in (*rivals, *(bearing.key for bearing in evidence))}
    replaced, doubts = _settle(night, history, list(rivals.values()), answers, changes)
    attached = _attach(night, evidence, answers, changes)
    revised = _revise_statements(night, history, [note.path for note in changed], changes)
    if not (questions or revised or history.touched):
        return Outcome("no new fact has an older one to rival it", Changes(learned=changes.learned), skipped=True)
    summary = (
        f"compared {counted(len(rivals), 'pair')}: {len(replaced)} replaced and {doubts} left for review; "
        f"revised {counted(revised, 'statement')}; added evidence to {counted(len(attached), 'assumption')}"
    )
    findings = {"superseded": night.report.superseded + replaced, "notes": night.report.notes + attached}
    return Outcome(summary, changes, findings)


def _changed_notes(night: Night) -> list[_Note]:
    """Oldest first."""
    seen = night.all_learned(_NOTES_SEEN)
    rows = night.store.index.rows(
        f"""SELECT path, kind, checksum FROM notes WHERE kind IN {(*KINDS, DISTILLED)} OR {IS_ASSUMPTION}
            ORDER BY coalesce(created, modified), path"""
    )
    notes = (_Note(path, kind, checksum[:12]) for path, kind, checksum in rows)
    return [note for note in notes if seen.get(note.path, {}).get("version") != note.version]


def _gather(
    night: Night, sayings: Sayings, history: History, changed: list[_Note], changes: Changes
) -> dict[str, _Rivals]:
    """The pairs that pass the check on their wording, as far as one night's limits reach."""
    found, read = dict[str, _Rivals](), 0
    for done, (path, kind, version) in enumerate(changed):
        mark = night.learned(_NOTES_SEEN, path) or {}
        # A session only grows, but an agent's note may have changed anywhere.
        start = mark.get("next", 0) if kind != AGENT or "version" not in mark else 0
        for passage, position in sayings.passages_of(path, start) if kind in KINDS else ():
            night.progress("Reading facts", done, len(changed))
            if len(found) >= _MOST_PAIRS or read >= _MOST_PASSAGES:
                changes.learned[_NOTES_SEEN, path] = {"next": position}
                return found
            for pair in (pair for said in sayings.in_passage(passage) for pair in _rivals_of(said, sayings, history)):
                if not night.learned(_PAIRS_SEEN, key := fingerprint(f"{pair.old.key} {pair.new.key}")):
                    found[key] = pair
            read, start = read + 1, position
        changes.learned[_NOTES_SEEN, path] = {"version": version, "next": start}
    return found


def _rivals_of(said: Said, sayings: Sayings, history: History) -> Iterator[_Rivals]:
    """Either may be the older, since an old session can be imported late."""
    for other in sayings.near(said.claim) if said.claim else ():
        old, new = (other, said) if other.precedes(said) else (said, other)
        is_comparable = old.precedes(new) and not _is_replaced(history, old)
        if is_comparable and old.claim and new.claim and (found := rivalry(old.claim, new.claim)):
            yield from [_Rivals(old, new, found)] if sayings.may_compare(old, new) else []


def _is_replaced(history: History, said: Said) -> bool:
    return bool(history.find(said.path, said.position, said.quote))


def _unseen_bearings(night: Night, sayings: Sayings, history: History) -> list[Bearing]:
    unseen = {}
    for bearing in bearings(night.store, sayings):
        night.pulse()
        if not night.learned(_PAIRS_SEEN, bearing.key) and not _is_replaced(history, bearing.said):
            unseen[bearing.key] = bearing
    return list(unseen.values())


def _settle(
    night: Night, history: History, rivals: list[_Rivals], answers: Mapping[Pair, Judgement], changes: Changes
) -> tuple[list[Superseded], int]:
    """A fact is replaced by the first that surely does so. Returns those, and how many are in doubt."""
    rivals.sort(key=lambda pair: (pair.new.time, pair.new.modified, pair.new.position))
    replaced, doubts = [], 0
    for pair in rivals:
        if pair.rivalry.verdict(answers) == "replaced" and not _is_replaced(history, pair.old):
            history.add(pair.old.path, mark_for(pair.old, pair.new))
            replaced.append(Superseded(without_brackets(pair.old.quote), without_brackets(pair.new.quote)))
    for pair in rivals:
        if pair.rivalry.verdict(answers) == "doubtful" and not _is_replaced(history, pair.old):
            doubts += propose(night, changes, contradiction(pair.old, pair.new))
    return list(dict.fromkeys(replaced)), doubts


def _attach(
    night: Night, evidence: list[Bearing], answers: Mapping[Pair, Judgement], changes: Changes
) -> list[NoteReport]:
    attached = {}
    for bearing in evidence:
        if entry := bearing.entry(answers):
            attached[bearing.path] = note_change(night.store, changes, bearing.path)
            attached[bearing.path].entries.append(entry)
    return [NoteReport(uri_of(path), note.title, "updated", _as_kept(note.entries)) for path, note in attached.items()]


def _as_kept(entries: list[Entry]) -> tuple[Kept, ...]:
    return tuple(Kept(without_brackets(entry.text), entry.kind, entry.sources) for entry in entries)


def _revise_statements(night: Night, history: History, changed: list[str], changes: Changes) -> int:
    def is_first(path: str, revision: Revision) -> bool:
        """Someone who undoes a revision, by command or by hand, has the last word."""
        key = fingerprint(f"{path} {revision.action} {revision.when} {revision.text}")
        changes.learned[_PAIRS_SEEN, key] = True
        return not night.learned(_PAIRS_SEEN, key)

    tonight = night.changes.notes
    holders = night.store.index.column(
        "SELECT DISTINCT path FROM passages JOIN notes ON notes.id = note_id WHERE is_statement"
    )
    revised = 0
    for path in sorted({*history.citing_notes(), *(change.path for change in tonight), *({*changed} & {*holders})}):
        night.pulse()
        added = [entry for change in tonight if change.path == path for entry in change.entries]
        revised += history.revise(path, added, partial(is_first, path))
    return revised
