"""Restores what a run's journal says was there before it."""

from __future__ import annotations

import json
from dataclasses import dataclass

from nightfold.consolidation.journalling.outside_files import journalled_files, put_file, read_file
from nightfold.consolidation.learning.strengthening import add_strength
from nightfold.consolidation.marks import BOOKMARK, REFUSED, fingerprint, is_progress
from nightfold.consolidation.report import Report
from nightfold.consolidation.review.proposal import DECIDED, PROPOSALS
from nightfold.consolidation.runs import save_run
from nightfold.graph.downscale import Strength
from nightfold.memory.store import Store
from nightfold.memory.vault import uri_of

_OUT_OF_TRASH = "DELETE FROM trash WHERE id = (SELECT max(id) FROM trash WHERE path = ? AND content = ?)"


@dataclass(frozen=True)
class Undone:
    run_id: str
    restored: tuple[str, ...]
    removed: tuple[str, ...]
    left_alone: tuple[str, ...]  # Edited since the run, by a person or by a later sleep. URIs, and then paths of files.
    edges: int
    files: tuple[str, ...] = ()  # Paths outside the vault that are as they were before the run.


def roll_back(store: Store, report: Report, *, allow_redo: bool) -> Undone:
    """Safe to repeat: notes go first, and their journal rows are dropped only once they are restored."""
    state, run = store.state, (report.run_id,)
    restored, removed, left_alone = list[str](), list[str](), list[str]()
    with store.vault.lock:
        state.execute("UPDATE runs SET commit_stage = 'none' WHERE id = ?", run)  # It may not be rolled forward now.
        for path, before, after in state.rows("SELECT path, before, after FROM journal_notes WHERE run_id = ?", run):
            if (current := store.vault.read_bytes(path)) not in (before, after):
                left_alone.append(path)
                continue
            if current != before and before is None:
                store.vault.remove(path)
            elif current != before:
                store.vault.write_bytes(path, before)
            if after is None:
                state.execute(_OUT_OF_TRASH, (path, before))
            (removed if before is None else restored).append(path)
        files, edited_files = _roll_back_files(store, report.run_id)
    with state.transaction():
        state.execute_many("DELETE FROM journal_files WHERE run_id = ? AND path = ?", ((*run, path) for path in files))
        done = ((report.run_id, path) for path in (*restored, *removed))
        state.execute_many("DELETE FROM journal_notes WHERE run_id = ? AND path = ?", done)
        edges = _roll_back_state(store, report, allow_redo)
        state.learn(BOOKMARK, "steps", None)  # A paused sleep built on what is now taken back.
        report.status = "undone"
        save_run(store, report)
    store.reindex(*restored, *removed)
    return Undone(
        run_id=report.run_id,
        restored=tuple(map(uri_of, restored)),
        removed=tuple(map(uri_of, removed)),
        left_alone=(*map(uri_of, left_alone), *edited_files),
        edges=edges,
        files=tuple(files),
    )


def _roll_back_files(store: Store, run_id: str) -> tuple[list[str], list[str]]:
    """The paths that it restored, and those that it left alone."""
    restored, edited = list[str](), list[str]()
    for file in journalled_files(store, run_id):
        if (current := read_file(file.path)) == file.after:
            put_file(file.path, file.before)
        (restored if current in (file.before, file.after) else edited).append(file.path)
    return restored, edited


def _roll_back_state(store: Store, report: Report, allow_redo: bool) -> int:
    state, run = store.state, (report.run_id,)
    edges = state.rows("SELECT a, b, strength, as_of FROM journal_edges WHERE run_id = ? ORDER BY rowid DESC", run)
    for a, b, amount, as_of in edges:
        add_strength(store, (a, b), Strength(amount, as_of).negated())
    for topic, key, before, after in state.rows(
        "SELECT topic, key, before, after FROM journal_learned WHERE run_id = ?", run
    ):
        # A value that a later run changed belongs to that run.
        if (allow_redo or not is_progress(topic)) and state.learned(topic, key) == json.loads(after):
            state.learn(topic, key, json.loads(before))
            if topic == PROPOSALS and json.loads(before) is None and not allow_redo:
                state.learn(DECIDED, key, "rejected")
    for statement in (kept for note in report.notes for kept in note.statements if kept.is_new and not allow_redo):
        state.learn(REFUSED, fingerprint(statement.text), report.run_id)
    for journal in ("journal_edges", "journal_learned"):
        state.execute(f"DELETE FROM {journal} WHERE run_id = ?", run)
    return len({(a, b) for a, b, _, _ in edges})
