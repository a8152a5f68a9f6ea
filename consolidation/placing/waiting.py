"""Statements that are not in a note yet. A later session may repeat one, or give it the links that it lacks."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from nightfold.consolidation.marks import REFUSED, WAITING, fingerprint
from nightfold.consolidation.night import Night
from nightfold.consolidation.statement import Source, Statement
from nightfold.memory.files import decode
from nightfold.memory.times import iso, parse_time
from nightfold.memory.vault import path_of

_MOST_WAITING = 500


def too_few_links(night: Night) -> str:
    """The reason for waiting, as the report gives it."""
    return f"it has fewer than {night.store.settings.min_links} concepts to link to"


def load_waiting(night: Night) -> list[tuple[Statement, bool]]:
    """Each with whether its session was promoted. One whose source is gone or has changed is dropped."""
    texts: dict[str, str] = {}

    def is_quoted(source: Source) -> bool:
        if source.uri not in texts:
            night.pulse()
            data = night.store.vault.read_bytes(path_of(source.uri)) or b""
            texts[source.uri] = decode(data)[0].replace("\r\n", "\n")
        return source.quote in texts[source.uri]

    waiting = []
    for stored in sorted(night.all_learned(WAITING).values(), key=lambda stored: stored["when"]):
        sources = tuple(Source(**source) for source in stored["sources"])
        fields = {**stored, "sources": sources, "when": parse_time(stored["when"])}
        promoted = fields.pop("promoted")
        if all(map(is_quoted, sources)) and not night.learned(REFUSED, fingerprint(stored["text"])):
            waiting.append((Statement(**fields), promoted))
    return waiting


def waiting_changes(night: Night, waiting: list[tuple[Statement, bool]]) -> dict[tuple[str, str], Any]:
    """What to change in state.db so that exactly these wait. Past a limit, the oldest give way."""
    wanted = {
        fingerprint(f"{statement.sources[0].uri} {statement.text}"): {
            **asdict(statement),
            "sources": [asdict(source) for source in statement.sources],
            "when": iso(statement.when) if statement.when else "",
            "promoted": promoted,
        }
        for statement, promoted in waiting
    }
    wanted = dict(sorted(wanted.items(), key=lambda item: item[1]["when"])[-_MOST_WAITING:])
    stored = night.all_learned(WAITING)
    return {(WAITING, key): wanted.get(key) for key in sorted({*wanted, *stored}) if wanted.get(key) != stored.get(key)}
