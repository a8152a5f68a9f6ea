"""Tools for the links between notes."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from nightfold.api.service import Nightfold
from nightfold.api.tools.declare import Reply, about, tool


@tool(read_only=True)
def suggest_links(
    service: Nightfold,
    identifier: Annotated[str, about("The note's memory:// URI, path or title")],
    limit: Annotated[int, about("Most notes to list", ge=1, le=50)] = 10,
) -> Reply:
    """Find the notes that a note should link to and does not yet, best first, each with its reasons."""
    found, notice = service.suggest_links(identifier, limit=limit), service.upkeep.notice()
    lines = [f"Notes to link with {identifier}:" if found else f"No unlinked note is related to {identifier}."]
    lines += [f"  • {other.title} ({other.uri}, score: {other.score:.3f})\n    {other.why}" for other in found]
    lines += [f"💡 {notice}"] if notice else []
    return Reply("\n".join(lines), {"results": [asdict(other) for other in found], "notice": notice})
