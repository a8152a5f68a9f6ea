"""The vault as REM sees it: where to start, which notes may belong together, and which concepts are joined already."""

from __future__ import annotations

import math
from collections import defaultdict
from itertools import islice, permutations

from nightfold.consolidation.night import Night
from nightfold.graph.concepts import normalise, spoken
from nightfold.graph.neighbourhood import strongest
from nightfold.memory.concepts.concept_graph import ConceptGraph
from nightfold.memory.linking.links import Links
from nightfold.memory.linking.model import LINK_WEIGHTS
from nightfold.memory.linking.profiles import Profile, Profiles
from nightfold.memory.linking.suggestions import likely_partners
from nightfold.memory.markdown.note import DISTILLED, SESSION_KINDS
from nightfold.memory.markdown.sleep_block import Source
from nightfold.memory.markdown.wikilinks import links_in_line, parse_link
from nightfold.memory.phrases import extract_concepts
from nightfold.memory.vault import path_of

_RECENT_NOTES = 30
_NEAR_CONCEPTS = 4
_FURTHER = 40  # Notes a hop away that are considered.
_RECENT_USES = """SELECT DISTINCT name, path FROM
    (SELECT id, path FROM notes WHERE +kind != ? ORDER BY modified DESC LIMIT ?) recent
    CROSS JOIN mentions ON note_id = recent.id JOIN concepts ON concepts.id = concept_id"""


class Dreamscape:
    """It includes the statements that tonight has proposed but not yet written."""

    def __init__(self, night: Night) -> None:
        self._night, self._index = night, night.store.index
        self._graph = ConceptGraph(night.store)
        self._weights = night.all_learned(LINK_WEIGHTS)
        self.profiles = Profiles(night.store, Links(self._index))
        self._ranked: dict[int, list[tuple[Profile, float]]] = {}
        self._joined_tonight: set[tuple[str, str]] = set()
        self._sources: defaultdict[str, list[Source]] = defaultdict(list)
        self._quoted: defaultdict[str, set[int]] = defaultdict(set)
        for change in night.changes.notes:
            related = {parse_link(f"[[{name}]]").concept for name in change.related}
            for entry in change.entries:
                own = {link.concept for link in links_in_line(entry.text)} - {""}
                for source in entry.sources:
                    self._quoted[path_of(source.uri)].add(source.line)
                for concept in own:
                    self._sources[concept] += entry.sources
                self._joined_tonight.update(permutations(own | related, 2))

    def seeds(self, count: int, spent: list[str]) -> list[str]:
        """From tonight's statements, or else the newest notes. Each is the busiest where no earlier one was used."""
        uses = {name: [source.uri for source in sources] for name, sources in self._sources.items()}
        if not uses:
            for name, path in self._index.rows(_RECENT_USES, (DISTILLED, _RECENT_NOTES)):
                uses.setdefault(name, []).append(path)
        busiest = strongest({name: len(places) for name, places in uses.items() if name not in spent}, 10 * count)
        # A concept that the whole vault uses says little about tonight.
        worth = {name: 1 / math.sqrt(2 + self._graph.note_count(name)) for name in busiest}
        seeds, covered = list[str](), set[str]()
        while worth and len(seeds) < count:
            fresh = {name: sum(0.1 if place in covered else 1 for place in uses[name]) for name in worth}
            seeds += strongest({name: fresh[name] * worth[name] for name in worth}, 1)
            covered.update(uses[seeds[-1]])
            del worth[seeds[-1]]
        return seeds

    def notes_about(self, seed: str, count: int) -> list[int]:
        """Notes that gave tonight's statements on it, or that use it or a concept near it, and as many a hop away."""
        names = [seed]
        if embedder := self._night.embedder:
            names += self._graph.nearest(embedder.embed([spoken(seed)])[0], _NEAR_CONCEPTS)
        by_path = "SELECT id FROM notes WHERE path = ?"
        using = """SELECT DISTINCT note_id FROM mentions JOIN concepts ON id = concept_id WHERE name = ?
                   ORDER BY note_id DESC LIMIT ?"""
        found = [self._index.value(by_path, (path_of(source.uri),)) for source in self._sources.get(seed, ())]
        for name in names:
            found += [*self.profiles.links.named([name]), *self._index.column(using, (name, 2 * count))]
        first = [note for note in dict.fromkeys(found) if note and self._kind(note) != DISTILLED][:count]
        # A note that few others lead to is the likeliest to have been overlooked.
        links = self.profiles.links
        further = sorted({note for near in links.neighbours(first) for note in near if note > 0} - {*first})[-_FURTHER:]
        quietest = sorted(zip(map(len, links.neighbours(further)), further, strict=True))
        return [*first, *[note for _, note in quietest if self._kind(note) != DISTILLED][:count]]

    def partners(self, note: int, count: int) -> list[tuple[Profile, float]]:
        """Never sleep's own notes, which are no evidence, nor a session that gave no statement."""
        if note not in self._ranked:
            self._ranked[note] = likely_partners(self.profiles, note, self._weights)
        ranked = self._ranked[note]
        usable = (pair for pair in ranked if self._kind(pair[0].id) != DISTILLED and self.distilled(pair[0]) != set())
        return list(islice(usable, count))

    def distilled(self, note: Profile) -> set[int] | None:
        """The lines of a session that statements quote; the rest is mostly talk of the work. None for another note."""
        if self._kind(note.id) not in SESSION_KINDS:
            return None
        cited = self._index.column("SELECT line FROM citations WHERE path = ?", (note.path,))
        return {*cited, *self._quoted[note.path]}

    def subject(self, note: Profile, quote: Source, avoid: str = "") -> str | None:
        """What a quote is about, as it is spelled: a note's title or, in a session, its first link or best phrase."""
        if self._kind(note.id) not in SESSION_KINDS:
            return note.title
        links = [link.target for link in links_in_line(quote.quote)]
        phrases = [phrase.text for phrase in extract_concepts(quote.quote, self._graph)]
        return next((name for name in (*links, *phrases) if normalise(name) != normalise(avoid)), None)

    def are_joined(self, a: str, b: str) -> bool:
        return a == b or (a, b) in self._joined_tonight or b in self._graph.edges(a)

    def _kind(self, note: int) -> str:
        return str(self._index.value("SELECT kind FROM notes WHERE id = ?", (note,)))
