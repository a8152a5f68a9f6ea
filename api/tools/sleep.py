"""Tools that start a sleep and take one back."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from nightfold.api.account import describe_night, describe_undo
from nightfold.api.moments import parse_moment
from nightfold.api.service import Nightfold
from nightfold.api.tools.declare import Reply, about, tool
from nightfold.consolidation.report import Depth
from nightfold.memory.errors import NightfoldError

_NOTES_IN_REPLY = 15


@tool(destructive=True)
def consolidate(
    service: Nightfold,
    depth: Depth = "standard",
    dry_run: Annotated[bool, about("Report what would change, and change nothing")] = False,
    since: Annotated[str | None, about("Replay sessions from this ISO date or age (7d), new or not")] = None,
) -> Reply:
    """Sleep now: distil new sessions into linked notes that cite their sources, thin the graph, and propose
    connections. Takes seconds, uses no LLM, and undo_sleep takes it back."""
    sleeper = service.start_sleep(depth, dry_run=dry_run, since=parse_moment(since, service.store.clock()))
    sleeper.finished.wait()
    report = service.run(sleeper.run_id)
    account = describe_night(report, most_notes=_NOTES_IN_REPLY)
    if report.status == "failed":
        raise NightfoldError(account)
    return Reply(account, asdict(report))


@tool(destructive=True)
def undo_sleep(
    service: Nightfold,
    run_id: Annotated[str | None, about("By default, the last sleep that changed something")] = None,
    allow_redo: Annotated[bool, about("Let the next sleep replay those sessions again")] = False,
) -> Reply:
    """Restore notes and graph to how they were before a sleep. Notes edited since are left alone."""
    undone = service.undo(run_id, allow_redo=allow_redo)
    return Reply(describe_undo(undone), asdict(undone))
