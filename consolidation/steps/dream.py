"""Proposes connections between concepts that the graph does not join (REM). They wait for review."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from nightfold.consolidation.changes import Changes
from nightfold.consolidation.cycles import REACH
from nightfold.consolidation.llm.hypotheses import phrased
from nightfold.consolidation.marks import DREAMT
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.rem.dreamscape import Dreamscape
from nightfold.consolidation.rem.evidence import Evidence, Match
from nightfold.consolidation.report import Dream
from nightfold.consolidation.review.dream import TITLE_OPENING, as_proposal, dream_key, lapsed
from nightfold.consolidation.review.proposal import PROPOSALS, propose
from nightfold.graph.concepts import normalise
from nightfold.memory.linking.profiles import Profile
from nightfold.memory.linking.suggestions import shared_neighbours
from nightfold.memory.markdown.note import DISTILLED
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.wording import counted, listed

_LEAST_SCORE = 0.25
_NEWEST_PASSAGE = """SELECT passages.id FROM passages CROSS JOIN notes ON notes.id = note_id
    WHERE NOT is_statement AND kind != ? ORDER BY passages.id DESC LIMIT 1"""


def dream(night: Night) -> Outcome:
    if not night.reaches_slow_wave:
        return Outcome(f"a {night.report.depth} sleep has no REM", skipped=True)
    with night.store.index.snapshot():  # Waking writes go on, and would add words and notes halfway through.
        outcome = _rem(night)
    if not (old := lapsed(night)):
        return outcome
    outcome.changes.learned.update(((PROPOSALS, key), None) for key in old)
    return replace(outcome, summary=f"{outcome.summary}; {counted(len(old), 'old dream')} lapsed", skipped=False)


def _rem(night: Night) -> Outcome:
    depth = night.report.depth
    newest = night.store.index.value(_NEWEST_PASSAGE, (DISTILLED,))
    trail, told = night.trail, night.report.dreams
    if newest and newest == night.learned(DREAMT, depth) and not night.changes.notes and not trail.seeds:
        return Outcome("nothing was written since the last dreams", skipped=True)
    scape, evidence = _surroundings(night)
    if not (seeds := scape.seeds(night.store.settings.dream_seeds, trail.seeds)):
        reason = "earlier cycles started from every recent concept" if trail.seeds else "the graph has no concepts yet"
        return Outcome(reason, skipped=True)
    pairs = _fresh_pairs(night, scape, seeds)
    if not pairs and trail.seeds:
        return Outcome("earlier cycles compared all the notes within reach", skipped=True)
    found: dict[Dream, tuple[str, str]] = {}
    for done, (source, other, chance) in enumerate(pairs, 1):
        found.update(_dream_of(night, scape, evidence, (source, other), chance))
        night.progress("Dreaming", done, len(pairs))
    found = {phrased(night, best): found[best] for best in _varied(list(found))[: len(seeds)]}
    dreams = list(found)
    trail.seeds += seeds
    trail.pairs += [(source.id, other.id) for source, other, _ in pairs]
    changes = Changes(learned={(DREAMT, dream_key(dream.a, dream.b)): night.report.run_id for dream in dreams})
    changes.learned[DREAMT, depth] = newest
    for kept in dreams:
        propose(night, changes, as_proposal(kept, dream_key(kept.a, kept.b), found[kept]))
    return Outcome(f"{counted(len(dreams), 'dream')} from {listed(seeds)}", changes, {"dreams": told + dreams})


def _surroundings(night: Night) -> tuple[Dreamscape, Evidence]:
    """Kept for the next cycle, unless someone writes to the index in between."""
    version = night.store.index.generation, night.store.index.value("PRAGMA data_version")
    if "dream" not in night.scratch or night.scratch["dream"][0] != version:
        night.scratch["dream"] = version, (scape := Dreamscape(night)), Evidence(scape, night.embedder)
    _, scape, evidence = night.scratch["dream"]
    return scape, evidence


def _fresh_pairs(night: Night, scape: Dreamscape, seeds: list[str]) -> list[tuple[Profile, Profile, float]]:
    """Notes near the seeds, each with those that the predictor would link to it, and how likely that is."""
    reach, compared, pairs = REACH[night.cycle], set(night.trail.pairs), []
    notes = dict.fromkeys(note for seed in seeds for note in scape.notes_about(seed, reach.notes_per_seed))
    for done, note in enumerate(notes):
        night.progress("Wandering", done, len(notes))
        (source,) = scape.profiles.of([note])
        if scape.distilled(source) != set():
            partners = scape.partners(note, reach.partners)
            pairs += [(source, other, chance) for other, chance in partners if (note, other.id) not in compared]
    return pairs


def _dream_of(
    night: Night, scape: Dreamscape, evidence: Evidence, notes: tuple[Profile, Profile], chance: float
) -> Iterator[tuple[Dream, tuple[str, str]]]:
    """At most one, from the best evidence whose subjects are new together. It comes with their spellings."""
    source, other = notes
    taken = {part for dream in night.report.dreams for part in _parts(dream)}
    for match in evidence.matches(source, other):
        if match.strength < REACH[night.cycle].least_strength:
            return
        one = scape.subject(source, match.first)
        if not one or not (two := scape.subject(other, match.second, avoid=one)):
            continue
        a, b = normalise(one), normalise(two)
        is_told = night.learned(DREAMT, dream_key(a, b)) or taken & {a, b, match.first.quote, match.second.quote}
        if not is_told and not scape.are_joined(a, b):
            why = _why(scape, notes, (one, two), match)
            score = round(match.strength * chance**0.15, 3)  # The evidence leads; the prediction settles near ties.
            yield Dream(a, b, score, why, _hypothesis(one, two, match), (match.first, match.second)), (one, two)
            return


def _varied(dreams: list[Dream]) -> list[Dream]:
    """Best first, with no concept and no quote in two of them."""
    kept, used = [], set[str]()
    for dream in sorted(dreams, key=lambda dream: -dream.score):
        parts = _parts(dream)
        if dream.score >= _LEAST_SCORE and used.isdisjoint(parts):
            kept.append(dream)
            used.update(parts)
    return kept


def _parts(dream: Dream) -> tuple[str, ...]:
    return (dream.a, dream.b, *(source.quote for source in dream.evidence))


def _why(scape: Dreamscape, notes: tuple[Profile, Profile], subjects: tuple[str, str], match: Match) -> str:
    why = f"Nothing links [[{subjects[0]}]] to [[{subjects[1]}]], yet both speak of {_quoted(match.words[:3])}"
    shared = shared_neighbours(scape.profiles, *notes)
    bridges = [link for link in shared if not link.startswith(f"[[{TITLE_OPENING}")]  # A dream is no evidence.
    return f"{why}, and their notes are both linked with {listed(bridges)}." if bridges else f"{why}."


def _hypothesis(one: str, two: str, match: Match) -> str:
    first, second = (
        f"“{' '.join(without_brackets(source.quote).split())}” ({source.uri}, line {source.line})"
        for source in (match.first, match.second)
    )
    return (
        f"[[{one}]] bears on [[{two}]]. To test it, take {first} as given, and check whether {second} "
        "follows from it, conflicts with it or needs a caveat."
    )


def _quoted(words: tuple[str, ...]) -> str:
    return listed([f'"{word}"' for word in words])
