"""What sleep and review have settled about concept names: which are one concept, and which are generic hubs."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable

from nightfold.graph.aliases import English
from nightfold.memory.database import as_json
from nightfold.memory.state import State

# Topics in state.db.
ALIASES = "aliases"  # By each name of a concept that has several: all of them, the canonical one first.
HUBS = "hubs"  # By name: why it is too generic to link.


def names_of(state: State, name: str) -> list[str]:
    """The canonical one first."""
    return state.learned(ALIASES, name) or [name]


def as_one(names: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """What to learn so that these are one concept, under the first."""
    group = list(dict.fromkeys(names))
    return {(ALIASES, name): group for name in group}


def renamed(state: State, among: Collection[str] | None = None) -> dict[str, str]:
    """The name to show for each that belongs to a group, and "" for those of a hub, which is not shown."""
    query = "SELECT key, value FROM learned WHERE topic = ?"
    if among is None:
        rows = state.rows(query, (ALIASES,))
    else:
        rows = state.rows(f"{query} AND key IN (SELECT value FROM json_each(?))", (ALIASES, as_json(among)))
    return {name: json.loads(group)[0] for name, group in rows} | dict.fromkeys(hubs(state), "")


def hubs(state: State) -> dict[str, str]:
    """The reason for each name of each hub."""
    return {name: reason for hub, reason in state.all_learned(HUBS).items() for name in names_of(state, hub)}


def english() -> English:
    from nightfold.memory.phrases import lexicon  # Its tables are slow to read, and only sleep compares names.

    return English(
        singular=lexicon.singular,
        tags=lexicon.tags(),
        acronyms=lexicon.acronyms(),
        irregular=dict(entry.split(":") for entry in lexicon.word_list("irregular-plurals")),
        two_meanings=lexicon.word_list("two-meanings"),
        lookalikes=lexicon.word_list("lookalikes"),
    )
