"""Commits the night's change set, measures recall around it, and checkpoints the databases."""

from __future__ import annotations

from contextlib import suppress

from nightfold.consolidation.journal import commit
from nightfold.consolidation.night import Night, Outcome
from nightfold.consolidation.probes import make_probes, measure_recall
from nightfold.consolidation.report import Recall, Report
from nightfold.memory.files import write_atomic
from nightfold.memory.progress import Paused
from nightfold.memory.wording import counted


def wal_journal(night: Night) -> Outcome:
    store, report, changes = night.store, night.report, night.changes
    if report.dry_run:
        return Outcome("a dry run commits nothing", skipped=True)
    probes = make_probes(store) if changes.notes else []
    before = measure_recall(store, night.embedder, probes, night.progress) if probes else None
    night.progress("Committing", 0, 1)
    commit(store, report, changes, night.now)
    report.status = "completed"
    store.reindex(*(change.path for change in changes.notes))
    if report.dreams:
        write_atomic(store.vault.state_folder / "dreams" / f"{report.run_id}.md", _dream_journal(report).encode())
    for database in (store.state, store.index):
        database.rows("PRAGMA wal_checkpoint(PASSIVE)")
    after = None
    with suppress(Paused):  # The run is complete. A pause costs only the second figure, and vectors that can wait.
        night.embed_backlog()
        after = measure_recall(store, night.embedder, probes, night.progress) if probes else None
        night.progress("Committing", 1, 1)
    summary = f"committed {counted(len(changes.notes), 'note')} and {counted(len(changes.edges), 'edge change')}"
    return Outcome(summary, findings={"recall": Recall(len(probes), before, after)})


def _dream_journal(report: Report) -> str:
    lines = [f"---\ngenerator: nightfold\nrun: {report.run_id}\n---\n", f"# Dreams of {report.started}\n"]
    for dream in report.dreams:
        lines += [f"## {dream.a} and {dream.b} ({dream.score:.2f})\n", f"{dream.why}\n", f"{dream.hypothesis}\n"]
        lines += [f"- {source.uri}, line {source.line}: “{source.quote}”\n" for source in dream.evidence]
    return "\n".join(lines)
