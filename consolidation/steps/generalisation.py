"""Has the optional LLM rewrite new statements as general knowledge, and keeps the rewrites that their quotes entail."""

from __future__ import annotations

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field, replace

from nightfold.consolidation.changes import Changes, NoteChange
from nightfold.consolidation.llm.nightly import night_llm
from nightfold.consolidation.llm.rewrites import flaw, premise_of, relinked, tidied, would_merge
from nightfold.consolidation.llm.unworded import UNWORDED, Unworded, unworded
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.report import Kept, NoteReport
from nightfold.consolidation.sweeps.inference import has_judge, judge, why_unjudged
from nightfold.memory.markdown.revisions import Revision
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.vault import uri_of
from nightfold.memory.wording import counted

_ENTAILED = 0.9
_LEAST_TOKENS = 100


@dataclass
class _Results:
    passed: dict[Unworded, str] = field(default_factory=dict)  # Rewrites that no check has stopped.
    rejected: Counter[str] = field(default_factory=Counter)  # By flaw.
    left: list[Unworded] = field(default_factory=list)  # For the next sleep.
    parked: int = 0
    trouble: str = ""


def generalisation(night: Night) -> Outcome:
    if not night.reaches_slow_wave:
        return Outcome(f"a {night.report.depth} sleep changes no note", skipped=True)
    if not night.store.settings.llm_url:
        return Outcome("no LLM is set", skipped=True)
    if not has_judge(night):
        return Outcome("nli_model is none, so no rewrite could be checked", skipped=True)
    items, lapsed = unworded(night)
    changes = Changes(learned={(UNWORDED, key): None for key in (*lapsed, *(item.key for item in items))})
    if not items:
        return Outcome("no statement is new", changes, skipped=True)
    results = _rewrite(night, items)
    _check_meaning(night, results)
    changes.learned |= {(UNWORDED, item.key): item.stored() for item in results.left}
    changes.notes = _note_changes(night, results.passed)
    findings = _findings(night, results.passed)
    if results.trouble:
        findings["warnings"] = [*night.report.warnings, f"Some statements stay as quoted, since {results.trouble}."]
    is_idle = results.parked == len(items)
    return Outcome(_summary(results), changes, findings, skipped=is_idle)


def _rewrite(night: Night, items: list[Unworded]) -> _Results:
    results = _Results()
    with night_llm(night) as llm:
        for done, item in enumerate(items):
            night.progress("Rewriting", done, len(items))
            text = without_brackets(item.entry.text)
            request = ("rewrite", text, max(_LEAST_TOKENS, len(text.encode()) // 3))
            if llm.is_parked(*request):
                results.parked += 1
                results.left.append(item)
            elif (reply := llm.ask(*request)) is None:
                # The one that met the trouble goes last next time, in case it was the cause.
                results.left.append(item if results.trouble else replace(item, setbacks=item.setbacks + 1))
                results.trouble = results.trouble or llm.notice
            elif found := flaw(item.entry, tidied(reply)):
                results.rejected[found] += 1
            else:
                results.passed[item] = tidied(reply)
    return results


def _check_meaning(night: Night, results: _Results) -> None:
    if not (unchecked := results.passed):
        return
    results.passed = {}
    judgements = judge(night, [(premise_of(item.entry), rewrite) for item, rewrite in unchecked.items()])
    if judgements is None:  # The replies are cached, so they cost nothing when there is a model again.
        results.left += unchecked
        results.trouble = why_unjudged(night)
        return
    for (item, rewrite), judgement in zip(unchecked.items(), judgements, strict=True):
        if judgement.entails < _ENTAILED:
            results.rejected["not entailed"] += 1
        elif not would_merge(night.embedder, item.entry, rewrite):
            results.rejected["too unlike to merge"] += 1
        else:
            results.passed[item] = rewrite


def _note_changes(night: Night, rewrites: dict[Unworded, str]) -> list[NoteChange]:
    """With those of tonight's earlier cycles, which they replace."""
    notes = {note.path: deepcopy(note) for note in night.changes.notes if rewrites and note.step == night.step}
    for item, rewrite in rewrites.items():
        revision = Revision(item.entry.text, "reword", relinked(item.entry, rewrite))
        notes.setdefault(item.path, NoteChange(item.path, item.title)).revisions.append(revision)
    return list(notes.values())


def _findings(night: Night, rewrites: dict[Unworded, str]) -> dict[str, object]:
    """The report in the kept wording."""
    wording = {without_brackets(item.entry.text): rewrite for item, rewrite in rewrites.items()}
    notes = {
        note.uri: replace(note, statements=tuple(replace(s, text=wording.get(s.text, s.text)) for s in note.statements))
        for note in night.report.notes
    }
    for item, rewrite in rewrites.items():
        note = notes.get(uri := uri_of(item.path), NoteReport(uri, item.title, "updated", ()))
        if all(statement.text != rewrite for statement in note.statements):  # It is from an earlier night.
            kept = Kept(rewrite, item.entry.kind, item.entry.sources, is_new=False)
            notes[uri] = replace(note, statements=(*note.statements, kept))
    superseded = [replace(pair, new=wording.get(pair.new, pair.new)) for pair in night.report.superseded]
    return {"notes": list(notes.values()), "superseded": superseded}


def _summary(results: _Results) -> str:
    summary = f"kept {counted(len(results.passed), 'rewrite')} and rejected {results.rejected.total()}"
    if results.rejected:
        summary += f" ({', '.join(f'{count} {why}' for why, count in results.rejected.most_common())})"
    if waiting := len(results.left) - results.parked:
        summary += f"; {waiting} left for the next sleep, since {results.trouble}"
    return f"{summary}; {results.parked} parked" if results.parked else summary
