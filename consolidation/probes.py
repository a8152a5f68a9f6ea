"""Questions with known answers, asked before and after a sleep changes the vault."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from nightfold.consolidation.marks import fingerprint
from nightfold.memory.embedding.model import Embedder, well_formed
from nightfold.memory.errors import NotFound
from nightfold.memory.lookup import resolve
from nightfold.memory.note import DISTILLED
from nightfold.memory.progress import Progress, silent
from nightfold.memory.search.query import MAX_QUERY_CHARACTERS, Query
from nightfold.memory.search.results import search_notes
from nightfold.memory.store import Store
from nightfold.memory.vault import uri_of
from nightfold.memory.wikilinks import without_brackets

_PROBES_OF_A_KIND = 15
_TOP = 10


@dataclass(frozen=True)
class Probe:
    query: str
    path: str


def judges(query: str) -> bool:
    """A third of all searches only judge, and nothing may train on them. Case and punctuation do not move one."""
    return int(fingerprint(query), 16) % 3 == 0


def pin_probe(store: Store, query: str, identifier: str) -> Probe:
    """From now on no sleep may put this note out of the query's top ten."""
    probe = Probe(" ".join(Query(well_formed(query)).text.split()), resolve(store, identifier))
    values = (probe.query, probe.path, store.clock().timestamp())
    store.state.execute("INSERT OR IGNORE INTO pinned_probes VALUES (?, ?, ?)", values)
    return probe


def unpin_probe(store: Store, query: str) -> int:
    """Returns how many notes the query was pinned to."""
    words = " ".join(well_formed(query).split())
    if not (count := store.state.execute("DELETE FROM pinned_probes WHERE query = ?", (words,)).rowcount):
        raise NotFound(f"No probe is pinned for {words!r}. Give the query as the list of probes has it.")
    return count


def pinned_probes(store: Store) -> list[Probe]:
    return [Probe(*row) for row in store.state.rows("SELECT query, path FROM pinned_probes ORDER BY time, query, path")]


def make_probes(store: Store) -> list[Probe]:
    """Searches that led to a read; a link's passage, for its target; a transcript's first words, for itself."""
    used = store.state.rows("SELECT query, path FROM useful_searches ORDER BY time DESC LIMIT ?", (_PROBES_OF_A_KIND,))
    linked = store.index.rows(
        f"""SELECT text, target.path FROM passages
            CROSS JOIN mentions ON passage_id = passages.id JOIN concepts ON concepts.id = concept_id
            JOIN names USING (name) JOIN notes target ON target.id = names.note_id
            WHERE is_link AND NOT is_statement AND target.id != passages.note_id AND target.kind != '{DISTILLED}'
            GROUP BY passages.id ORDER BY passages.id DESC LIMIT ?""",
        (_PROBES_OF_A_KIND,),
    )
    openings = store.index.rows(
        """SELECT text, path FROM notes JOIN passages ON note_id = notes.id
           WHERE kind = 'transcript' AND position = 0 ORDER BY notes.id DESC LIMIT ?""",
        (_PROBES_OF_A_KIND,),
    )
    probes = (Probe(without_brackets(text)[:MAX_QUERY_CHARACTERS], path) for text, path in (*used, *linked, *openings))
    return [probe for probe in probes if probe.query.strip() and store.vault.exists(probe.path)]


def measure_recall(
    store: Store, embedder: Embedder | None, probes: Sequence[Probe], progress: Progress = silent
) -> float | None:
    found = []
    for done, probe in enumerate(probes):
        progress("Checking recall", done, len(probes))
        hits = search_notes(store, embedder, Query(probe.query), limit=_TOP).hits
        found.append(uri_of(probe.path) in {hit.uri for hit in hits})
    return round(sum(found) / len(found), 3) if found else None
