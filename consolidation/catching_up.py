"""Brings the files, the index and the vectors into step before a run's first step."""

from __future__ import annotations

from nightfold.consolidation.journalling.journal import finish_commits
from nightfold.consolidation.night import Night


def catch_up(night: Night, *, embed: bool = True) -> None:
    store, report = night.store, night.report
    finish_commits(store)
    night.generation = store.generation
    report.warnings += store.sync(embed=False, progress=night.progress).warnings
    if embed:
        night.embed_backlog()
        store.refresh_codes(night.progress)
        if store.backlog() and store.model.notice:
            report.warnings.append(store.model.notice)
