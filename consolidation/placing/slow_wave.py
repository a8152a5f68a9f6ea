"""Gives each fact a note (N3): the one that has it already, a related one, or a new one for its topic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from nightfold.consolidation.changes import NoteChange
from nightfold.consolidation.cycles import REACH
from nightfold.consolidation.night import Night
from nightfold.consolidation.placing.facts import Fact, Facts
from nightfold.consolidation.placing.homes import Homes, Neighbour
from nightfold.consolidation.placing.topics import Topic, group_by_topic
from nightfold.consolidation.proof.reverts import is_held
from nightfold.consolidation.report import Kept, NoteReport
from nightfold.graph.concepts import normalise
from nightfold.graph.neighbourhood import strongest
from nightfold.memory.concepts.concept_graph import ConceptGraph
from nightfold.memory.concepts.link_names import LinkNames
from nightfold.memory.embedding.model import Vectors
from nightfold.memory.filing.naming import candidate_paths, folder_for, slug_of
from nightfold.memory.filing.notes import peek_note
from nightfold.memory.markdown import frontmatter
from nightfold.memory.markdown.note import DISTILLED
from nightfold.memory.markdown.sleep_block import Entry
from nightfold.memory.markdown.wikilinks import links_in_line, parse_link, without_brackets
from nightfold.memory.packing import unit
from nightfold.memory.phrases import link_concepts, single_nouns
from nightfold.memory.times import iso
from nightfold.memory.vault import path_of, uri_of

_COMPANIONS = 2
_RING = 8  # Concepts followed at each further hop.
_RESERVED_FOLDERS = ("custodian", "thinking")


class SlowWave:
    def __init__(self, night: Night, facts: Facts) -> None:
        self._night = night
        self._store = night.store
        self._facts = facts
        self._graph = ConceptGraph(night.store)
        self._names = LinkNames(night.store)
        self._homes = Homes(night.store, REACH[night.cycle].related)
        # The step's own, from earlier cycles.
        self._changes = {change.path: deepcopy(change) for change in night.changes.notes if change.step == night.step}
        self._others = [change for change in night.changes.notes if change.step != night.step]
        self._reported = list(night.report.notes)
        self._placed: dict[str, list[Kept]] = {}  # By this wave, for each path.

    def changes(self) -> list[NoteChange]:
        """The step's own, with those of its earlier cycles."""
        return list(self._changes.values())

    def reports(self) -> list[NoteReport]:
        """The whole of the report's `notes`: what it had, and what this wave has placed."""
        reports = {report.uri: report for report in self._reported}
        for path, placed in self._placed.items():
            change, uri = self._changes[path], uri_of(path)
            fresh = NoteReport(uri, change.title, "updated" if change.header is None else "created", ())
            report = reports.get(uri, fresh)
            reports[uri] = replace(report, statements=(*report.statements, *placed))
        return list(reports.values())

    def place(self, facts: Sequence[Fact]) -> list[Fact]:
        """Returns the facts that must wait, since their note would have too few links or would lower recall."""
        self._night.trail.placers.add(self._night.step)
        for fact in facts:
            if fact.path and fact.new_sources:
                entry = Entry(fact.text, fact.statements[0].kind, fact.new_sources)
                self._add(self._change_for(fact.path), [entry], is_new=False)
        waiting = [fact for fact in facts if not fact.path and is_held(self._night, fact.text)]
        if not (new := [fact for fact in facts if not fact.path and fact not in waiting]):
            return waiting
        vectors = np.array([self._facts.vector(fact.text) for fact in new]) if self._night.embedder else None
        topics = group_by_topic([fact.statements[0] for fact in new], vectors, self._graph.names(), self._night.pulse)
        for done, topic in enumerate(topics, 1):
            members = [new[index] for index in topic.members]
            centre = None if vectors is None else unit(vectors[list(topic.members)].mean(axis=0))
            if not self._place_topic(topic, members, centre):
                waiting += members
            self._night.progress("Writing notes", done, len(topics))
        return waiting

    def _place_topic(self, topic: Topic, facts: list[Fact], vector: Vectors | None) -> bool:
        """False if its facts must wait."""
        if not topic.concepts:  # Nothing names it, so it has no subject to stand on.
            return False
        entries = [self._entry(fact, topic) for fact in facts]
        project = facts[0].statements[0].project
        trashed = {change.path for change in self._others if change.trash}
        neighbours = [note for note in self._homes.related(topic.title, vector) if note.path not in trashed]
        home = next((n for n in neighbours if self._homes.may_take(n, entries, project, self._added_to(n.path))), None)
        linked = {link.concept for entry in entries for link in links_in_line(entry.text)} - {""}
        linked |= self._concepts_of(home.path) if home else set()
        candidates = self._link_candidates(topic, facts, [note for note in neighbours if note is not home])
        if (related := self._related(candidates, linked, is_new=not home)) is None:
            return False
        change = self._change_for(home.path) if home else self._new_note(topic, project)
        self._add(change, entries, is_new=True)
        change.related += related
        return True

    def _entry(self, fact: Fact, topic: Topic) -> Entry:
        first, text = fact.statements[0], self._names.applied(link_concepts(fact.text, topic.concepts))
        return Entry(text, first.kind, fact.new_sources, first.when)

    def _related(self, candidates: Iterator[tuple[str, bool]], linked: set[str], *, is_new: bool) -> list[str] | None:
        """The names that bring a note up to `min_links`, or None if too few do. A new note takes all its companions."""
        least, concepts, related = self._store.settings.min_links, set(linked), list[str]()
        for candidate, is_companion in candidates:
            if not (name := self._names.name(candidate)):
                continue
            if len(concepts) >= least and not (is_companion and is_new):
                break
            concept = parse_link(f"[[{name}]]").concept
            if concept and concept not in concepts and not name.startswith("thinking/"):
                concepts.add(concept)
                related.append(name)
        return related if len(concepts) >= least else None

    def _add(self, change: NoteChange, entries: list[Entry], *, is_new: bool) -> None:
        change.entries += entries
        placed = self._placed.setdefault(change.path, [])
        placed += [Kept(without_brackets(entry.text), entry.kind, entry.sources, is_new) for entry in entries]

    def _link_candidates(self, topic: Topic, facts: list[Fact], notes: list[Neighbour]) -> Iterator[tuple[str, bool]]:
        """Names to link, nearest first, each with whether it is a note on the same subject."""
        yield from ((self._homes.link_name(note), True) for note in notes[:_COMPANIONS])
        yield from ((phrase.text, False) for phrase in topic.concepts)
        for source in (source for fact in facts for source in fact.new_sources):
            near_quote = self._store.index.column(
                """SELECT spelling FROM notes JOIN passages ON passages.note_id = notes.id
                   JOIN mentions ON passage_id = passages.id JOIN concepts ON concepts.id = concept_id
                   WHERE path = ? GROUP BY name ORDER BY min(abs(line - ?)), name LIMIT 10""",
                (path_of(source.uri), source.line),
            )
            yield from ((name, False) for name in near_quote)
        for phrase in topic.concepts:
            yield from ((self._graph.spelling(n), False) for n in strongest(self._graph.weights(phrase.concept), 3))
        yield from ((phrase.text, False) for fact in facts for phrase in single_nouns(fact.text))
        yield from ((self._graph.spelling(name), False) for name in self._further(topic))

    def _further(self, topic: Topic) -> Iterator[str]:
        """Concepts beyond the topic's own neighbours, a hop further for each later cycle."""
        ring = [name for phrase in topic.concepts for name in strongest(self._graph.weights(phrase.concept), 3)]
        seen = {*ring, *(phrase.concept for phrase in topic.concepts)}
        for _ in range(REACH[self._night.cycle].hops):
            near = (name for inner in ring for name in strongest(self._graph.weights(inner), _RING))
            ring = [name for name in dict.fromkeys(near) if name not in seen][:_RING]
            seen.update(ring)
            yield from ring

    def _tonight(self, path: str) -> list[NoteChange]:
        """What any step changes in the note."""
        own = [self._changes[path]] if path in self._changes else []
        return own + [change for change in self._others if change.path == path]

    def _added_to(self, path: str) -> int:
        return sum(len(change.entries) for change in self._tonight(path))

    def _concepts_of(self, path: str) -> set[str]:
        """Those that the note links to, tonight's additions included."""
        concepts = {*peek_note(self._store, uri_of(path)).concepts}
        for change in self._tonight(path):
            concepts |= {link.concept for entry in change.entries for link in links_in_line(entry.text)}
            concepts |= {*map(normalise, change.related)}
        return concepts - {""}

    def _change_for(self, path: str) -> NoteChange:
        return self._changes.setdefault(path, NoteChange.of(self._store, path))

    def _new_note(self, topic: Topic, project: str) -> NoteChange:
        subject = slug_of(topic.folder, keep_hyphens=True)
        subject += "-notes" if subject in _RESERVED_FOLDERS else ""
        folder = folder_for(self._store.vault, self._store.settings.notes_folder, subject)
        paths = candidate_paths(folder, slug_of(topic.title, keep_hyphens=True))
        path = next(path for path in paths if not self._tonight(path) and not self._store.vault.exists(path))
        fields = {"title": topic.title, "type": DISTILLED, "generator": "nightfold", "project": project or None}
        header = frontmatter.render({**fields, "created": iso(self._night.now)})
        return self._changes.setdefault(path, NoteChange(path, topic.title, f"{header}\n# {topic.title}\n"))
