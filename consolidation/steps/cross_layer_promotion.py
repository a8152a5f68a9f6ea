"""Puts into notes the session sentences that several questions recalled, and waiting statements that gained support."""

from __future__ import annotations

from itertools import groupby

from nightfold.consolidation.changes import Changes
from nightfold.consolidation.distil import same_fact
from nightfold.consolidation.journalling.retention import RECALLS_SEEN
from nightfold.consolidation.marks import WAITING, fingerprint
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.placing.facts import Facts
from nightfold.consolidation.placing.recalled import Answers, Recalled, answered, recalled_passages
from nightfold.consolidation.placing.slow_wave import SlowWave
from nightfold.consolidation.placing.waiting import load_waiting, too_few_links, waiting_changes
from nightfold.consolidation.report import Waiting
from nightfold.consolidation.statement import Source, Statement
from nightfold.memory.markdown.sessions import parse_session
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.recalls import flush_recalls
from nightfold.memory.vault import path_of, uri_of
from nightfold.memory.wording import counted


def cross_layer_promotion(night: Night) -> Outcome:
    if not night.reaches_slow_wave:
        return Outcome(f"a {night.report.depth} sleep writes no notes", skipped=True)
    flush_recalls(night.store)
    enough = night.store.settings.promote_recalls
    awaited = {path_of(stored["sources"][0]["uri"]) for stored in night.all_learned(WAITING).values()}
    passages = [p for p in recalled_passages(night) if len(p.questions) >= enough or p.path in awaited]
    seen = night.all_learned(RECALLS_SEEN)
    if not (fresh := [p for p in passages if _digest(p) != seen.get(p.path, {}).get(str(p.line))]):
        return Outcome(f"no passage is newly recalled by {counted(enough, 'question')}", skipped=True)
    waited = load_waiting(night)
    statements: list[Statement] = []
    for found in (*_answers(night, fresh), *_supported(night, [statement for statement, _ in waited], fresh)):
        if not _overlaps(found, statements) and not any(_is_cited(night, source) for source in found.sources):
            statements.append(found)
    outcome = _promote(night, statements, waited) if statements else Outcome("what was recalled holds nothing new")
    for path in {passage.path for passage in fresh}:
        outcome.changes.learned[RECALLS_SEEN, path] = {str(p.line): _digest(p) for p in passages if p.path == path}
    return outcome


def _digest(passage: Recalled) -> str:
    return fingerprint(" ".join(passage.questions))


def _supported(night: Night, waiting: list[Statement], passages: list[Recalled]) -> list[Statement]:
    """Each session that made a waiting statement counts as a question that recalled it does."""
    supported = []
    for statement in waiting:
        night.pulse()
        source = statement.sources[0]
        questions = [q for p in passages if uri_of(p.path) == source.uri and p.holds(source) for q in p.questions]
        if questions and (asked := answered(night, statement.text, questions)):
            text = without_brackets(statement.text)
            alike = [s for s in waiting if s is statement or same_fact(text, without_brackets(s.text), None)]
            if asked + len({s.sources[0].uri for s in alike}) >= night.store.settings.promote_recalls:
                supported += alike
    return supported


def _answers(night: Night, passages: list[Recalled]) -> list[Statement]:
    ripe = [passage for passage in passages if len(passage.questions) >= night.store.settings.promote_recalls]
    statements = []
    for path, own in groupby(ripe, key=lambda passage: passage.path):
        vault = night.store.vault
        if vault.exists(path) and (session := parse_session(uri_of(path), vault.read(path).text)):
            answers = Answers(night, session)
            for passage in own:
                night.progress("Promoting", ripe.index(passage), len(ripe))
                statements += answers.of(passage)
    return statements


def _overlaps(statement: Statement, others: list[Statement]) -> bool:
    return any(source in other.sources for other in others for source in statement.sources)


def _is_cited(night: Night, source: Source) -> bool:
    """Whether a note quotes it already. The note may have it in other words, or as retired."""
    store = night.store
    if any(source in entry.sources for change in night.changes.notes for entry in change.entries):
        return True
    citing = store.index.column(
        """SELECT DISTINCT notes.path FROM citations JOIN passages ON passages.id = passage_id
           JOIN notes ON notes.id = note_id WHERE citations.path = ? AND citations.line = ?""",
        (path_of(source.uri), source.line),
    )
    quote = " ".join(source.quote.split())
    return any(store.vault.exists(path) and f"“{quote}”" in store.vault.read(path).text for path in citing)


def _promote(night: Night, statements: list[Statement], waited: list[tuple[Statement, bool]]) -> Outcome:
    facts = Facts(night.store, night.embedder)
    # The index does not yet have what earlier steps wrote tonight, so those facts are added and then left out.
    entries = [entry for change in night.changes.notes for entry in change.entries]
    written = {facts.add(Statement(entry.text, "insight", entry.sources)) for entry in entries if entry.sources}
    for statement in statements:
        night.pulse()
        facts.add(statement)
    new = [fact for fact in facts if fact not in written]
    wave = SlowWave(night, facts)
    unlinked = wave.place(new)
    waiting = [pair for pair in waited if not _overlaps(pair[0], statements)]
    waiting += [(statement, True) for fact in unlinked for statement in fact.statements]
    texts = {without_brackets(statement.text) for statement, _ in waited if _overlaps(statement, statements)}
    reported = [item for item in night.report.waiting if item.text not in texts]
    reported += [Waiting(without_brackets(fact.text), too_few_links(night)) for fact in unlinked]
    return Outcome(
        f"promoted {len(new) - len(unlinked)} of {counted(len(new), 'recalled statement')}",
        Changes(wave.changes(), learned=waiting_changes(night, waiting)),
        {"notes": wave.reports(), "waiting": reported},
    )
