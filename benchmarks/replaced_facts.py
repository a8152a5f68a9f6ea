"""How many replaced facts sleep retires, and how many coexisting ones.   usage: replaced_facts.py PAIRS.txt...

Each pair is imported as two sessions a month apart, into one vault for each file, and the whole step runs until it
has nothing left to read. A pair is a project of its own, so that the same sentence can serve in two pairs.
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from nightfold.consolidation.review.inbox import waiting
from nightfold.consolidation.sleep import run_sleep
from nightfold.consolidation.steps.proactive_interference import proactive_interference
from nightfold.consolidation.steps.wal_journal import wal_journal
from nightfold.memory.markdown import frontmatter
from nightfold.memory.markdown.sessions import render_turn
from nightfold.memory.search.superseded import REPLACED
from nightfold.memory.store import Store
from nightfold.memory.vault import path_of


def read_pairs(file: Path) -> list[tuple[str, list[str]]]:
    pairs, label = [], ""
    for line in file.read_text("utf-8").splitlines():
        if line in ("[replaced]", "[coexisting]"):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            pairs.append((label, line.split(" | ")))
    return pairs


def measure(file: Path, store: Store) -> None:
    pairs = read_pairs(file)
    for number, (_, sentences) in enumerate(pairs):
        header = frontmatter.render({"type": "transcript", "project": f"pair-{number}"})
        for month, sentence in enumerate(sentences, 1):
            turn = render_turn("user", datetime(2025, month, 1, tzinfo=UTC), sentence)
            store.save(f"thinking/imported/{number:03}-{month}.md", (header + turn).encode())
    while (step := run_sleep(store, recipe=(proactive_interference, wal_journal)).steps[0]).status == "done":
        print(f"{step.seconds:.1f} s: {step.reason}")
    print(f"{step.status}: {step.reason}")
    retired = store.state.all_learned(REPLACED)
    doubted = {path_of(proposal.evidence[0].uri) for proposal in waiting(store, "contradiction")}
    counts = Counter[tuple[str, str]]()
    for number, (label, sentences) in enumerate(pairs):
        path = f"thinking/imported/{number:03}-1.md"
        outcome = "retired" if path in retired else "reviewed" if path in doubted else "kept"
        counts[label, outcome] += 1
        if (label == "replaced") != (outcome == "retired"):
            print(f"  {label}, {outcome}: {' | '.join(sentences)}")
    for label in ("replaced", "coexisting"):
        print(file.stem, label, {outcome: counts[label, outcome] for outcome in ("retired", "reviewed", "kept")})


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(name), store := Store(folder, settings={"model": "none"}))
            store.close()
