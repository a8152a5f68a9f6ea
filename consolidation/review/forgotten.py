"""What people had sleep forget or correct, and the filter that keeps any step from overruling them.

Every step's outcome must pass `withhold` before the night accepts it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from nightfold.consolidation.changes import NoteChange
from nightfold.consolidation.distil.restating import adds_nothing, same_fact
from nightfold.consolidation.distil.vocabulary import specific_words
from nightfold.consolidation.marks import REFUSED, fingerprint
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.report import NoteReport
from nightfold.memory.index.words import words_of
from nightfold.memory.markdown.sleep_block import Entry, Source, read_block
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.vault import path_of, uri_of
from nightfold.memory.wording import counted

FORGOTTEN = "forgotten"  # The topic in state.db, by fingerprint: the statement, and the quotes that it rested on.
CORRECTION = "correction"  # The kind of a statement that is a person's own words.
_TELLING_WORDS = 6  # A shorter quote may well recur in a session about something else.
_SHARED_WORDS = 2  # With fewer in common, two statements are not compared.
_NEAR_COSINE = 0.6
_ENTAILED = 0.9


@dataclass(frozen=True)
class _Forgotten:
    text: str
    sources: tuple[Source, ...]
    words: set[str]


def tombstone(entry: Entry) -> dict[tuple[str, str], Any]:
    """What to learn so that the statement never returns."""
    sources = [{"uri": source.uri, "line": source.line, "quote": source.quote} for source in entry.sources]
    key = fingerprint(entry.text)
    return {(FORGOTTEN, key): {"text": without_brackets(entry.text), "sources": sources}, (REFUSED, key): FORGOTTEN}


def forgotten_sources(*tombstones: dict[str, Any]) -> tuple[Source, ...]:
    """The quotes that these values of FORGOTTEN rested on."""
    return tuple(Source(**source) for stored in tombstones for source in stored["sources"])


def spelled_out(text: str) -> str:
    """Its words alone, padded so that one such text is in another only at the edges of words."""
    return f" {' '.join(words_of(without_brackets(text)))} "


def quotes_any(sources: Sequence[Source], old: Sequence[Source]) -> bool:
    """Whether one of `sources` holds the words of an `old` one, though the session was moved or imported again."""
    return any(
        (quote := spelled_out(before.quote)) in spelled_out(source.quote)
        and (len(quote.split()) >= _TELLING_WORDS or (source.uri == before.uri and quote.strip()))
        for before in old
        for source in sources
    )


def withhold(night: Night, outcome: Outcome) -> Outcome:
    """The outcome without what would bring a forgotten statement back, or revise a correction."""
    if not outcome.changes.notes:
        return outcome
    outcome = _sparing_corrections(night, outcome)
    entries = [entry for note in outcome.changes.notes for entry in note.entries]
    forgotten = [wording for one in night.store.state.all_learned(FORGOTTEN).values() for wording in _wordings(one)]
    if not forgotten or not (returning := _returning(night, entries, forgotten)):
        return outcome
    notes = [kept for note in outcome.changes.notes if (kept := _without(note, returning))]
    dropped = {note.path for note in outcome.changes.notes} - {note.path for note in notes}
    findings = dict(outcome.findings)
    if "notes" in findings:
        findings["notes"] = _reports_without(findings["notes"], returning, dropped)
    summary = f"{outcome.summary}; withheld {counted(len(returning), 'forgotten statement')}"
    return replace(outcome, summary=summary, changes=replace(outcome.changes, notes=notes), findings=findings)


def _sparing_corrections(night: Night, outcome: Outcome) -> Outcome:
    """A correction that a later fact seems to replace stays as it is, and the report says so."""
    notes, spared, warnings = [], set[str](), []
    for note in outcome.changes.notes:
        own = _corrections_in(night, note.path) if note.revisions else set()
        refused = [revision for revision in note.revisions if without_brackets(revision.text) in own]
        spared.update(without_brackets(revision.text) for revision in refused)
        warnings += [
            f"Your correction “{without_brackets(revision.text)}” in {uri_of(note.path)} may be out of date. "
            f"See {revision.detail}."
            for revision in refused
            if revision.action == "retire"
        ]
        kept = replace(note, revisions=[revision for revision in note.revisions if revision not in refused])
        notes += [kept] if not refused or kept.entries or kept.revisions else []
    if not spared:
        return outcome
    findings = outcome.findings | {"warnings": outcome.findings.get("warnings", night.report.warnings) + warnings}
    if "superseded" in findings:
        findings["superseded"] = [pair for pair in findings["superseded"] if pair.old not in spared]
    return replace(outcome, changes=replace(outcome.changes, notes=notes), findings=findings)


def _corrections_in(night: Night, path: str) -> set[str]:
    block = read_block(night.store.vault.read(path).text) if night.store.vault.holds(path) else None
    return {without_brackets(entry.text) for entry in (block.entries if block else ()) if entry.kind == CORRECTION}


def _wordings(stored: dict[str, Any]) -> list[_Forgotten]:
    """As the note had it, and as each session said it. The note's may have been reworded since."""
    sources = forgotten_sources(stored)
    said = (" ".join(source.quote for source in own) for _, own in groupby(sources, lambda source: source.uri))
    texts = {fingerprint(text): without_brackets(text) for text in (stored["text"], *said)}
    return [_Forgotten(text, sources, specific_words(text)) for text in texts.values()]


def _returning(night: Night, entries: list[Entry], forgotten: list[_Forgotten]) -> set[str]:
    """Their texts. Words decide where they can, and the NLI model is asked only of what is left and near."""
    found, doubtful = set[str](), list[tuple[str, str]]()
    for entry in entries:
        night.pulse()
        text = without_brackets(entry.text)
        words = specific_words(" ".join([text, *(source.quote for source in entry.sources)]))
        for old in (old for old in forgotten if len(old.words & words) >= min(_SHARED_WORDS, len(old.words))):
            if quotes_any(entry.sources, old.sources) or _restates(old.text, text, cosine := _cosine(night, old, text)):
                found.add(text)
                break
            if cosine is not None and cosine >= _NEAR_COSINE:
                doubtful.append((old.text, text))
    pairs = [(text, old) for old, text in doubtful if text not in found]
    return found | _entailing(night, pairs) if pairs else found


def _entailing(night: Night, pairs: list[tuple[str, str]]) -> set[str]:
    """A statement that entails a forgotten one says it again, whatever it adds."""
    from nightfold.consolidation.sweeps.inference import judge  # A correction, made awake, has no use for sweeps.

    judged = zip(pairs, judge(night, pairs) or (), strict=False)  # There is no judgement without the model.
    return {text for (text, _), judgement in judged if judgement.entails >= _ENTAILED}


def _cosine(night: Night, old: _Forgotten, text: str) -> float | None:
    if not (embedder := night.embedder):
        return None
    first, second = embedder.embed([old.text, text])
    return float(first @ second)


def _restates(old: str, new: str, cosine: float | None) -> bool:
    return same_fact(old, new, cosine) or same_fact(new, old, cosine) or adds_nothing(old, new, None)


def _without(note: NoteChange, texts: set[str]) -> NoteChange | None:
    """None if they were all that it had to say."""
    entries = [entry for entry in note.entries if without_brackets(entry.text) not in texts]
    if entries or not note.entries:
        return replace(note, entries=entries)
    return replace(note, entries=[], related=[]) if note.revisions and note.header is None else None


def _reports_without(reports: list[NoteReport], texts: set[str], dropped: set[str]) -> list[NoteReport]:
    kept = (replace(note, statements=tuple(s for s in note.statements if s.text not in texts)) for note in reports)
    return [note for note in kept if note.statements or path_of(note.uri) not in dropped]
