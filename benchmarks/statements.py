"""Refits and measures what a sleep keeps. docs/benchmarks.md gives the commands and the current figures."""

from __future__ import annotations

import argparse
import json
import math
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold

from nightfold.consolidation.distil import Distiller
from nightfold.consolidation.distil.classifier import NOISE, fit, shipped_examples
from nightfold.consolidation.distil.features import plain
from nightfold.memory.embedding.model import DEFAULT_MODEL, Embedder
from nightfold.memory.embedding.onnx import OnnxEmbedder, find_export
from nightfold.memory.markdown.sessions import TRANSCRIPT, Session, Turn, parse_session

ROOT = Path(__file__).resolve().parents[1]
FOLDS = 5
THRESHOLDS = [step / 10 for step in range(-10, 21)]
WANTED_PRECISION = 0.85


def refit(embedder: Embedder | None) -> None:
    path = ROOT / "data/statements/weights" / ("embedded.json" if embedder else "lexical.json")
    path.write_text(fit(shipped_examples(), embedder).to_json(), encoding="utf-8")
    print(f"Wrote {path}")


def examples(embedder: Embedder | None) -> None:
    """Cross-validate the classifier alone on the shipped examples."""
    shipped = shipped_examples()
    texts, wanted = [example.text for example in shipped], np.array([example.label != NOISE for example in shipped])
    vectors = embedder.embed([plain(text) for text in texts]) if embedder else None
    kept = np.zeros(len(shipped), dtype=bool)
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(texts, wanted):
        classifier = fit([shipped[row] for row in train], embedder)
        odds = classifier.scores([texts[row] for row in test], None if vectors is None else vectors[test])[:, 0]
        kept[test] = odds >= Distiller(embedder).keep_odds
    print(f"{len(shipped)} examples: precision {wanted[kept].mean():.2f}, recall {kept[wanted].mean():.2f}")


def planted(embedder: Embedder | None, path: Path) -> None:
    """Say each line (a kind, then the text) between two pieces of narration, and count those kept."""
    distiller = Distiller(embedder)
    lines = [line.split(" ", 1) for line in path.read_text(encoding="utf-8").splitlines() if line and line[0] != "#"]
    kinds = []
    for kind, text in lines:
        turn = Turn("assistant", f"Let me look at that.\n\n{text}\n\nAll tests pass.")
        if kept := distiller.distil(Session("memory://planted", TRANSCRIPT, "Planted", (turn,))):
            kinds.append(kept[0].kind == kind)
        else:
            print(f"missed   {text}")
    print(f"Kept {len(kinds)} of {len(lines)}; {sum(kinds)} with the kind expected")


def read(embedder: Embedder | None, folder: Path) -> None:
    """Print what is kept from every session under a folder."""
    sessions, distiller, start = _sessions(folder), Distiller(embedder), time.process_time()
    kept = [statement for session in sessions for statement in distiller.distil(session)]
    for statement in kept:
        print(f"{statement.score:.2f} {statement.kind:9}{statement.text}")
    print(f"{len(kept)} statements from {len(sessions)} sessions in {time.process_time() - start:.1f} s of CPU")


def labelled(embedder: Embedder | None, folder: Path, path: Path) -> None:
    """Precision against labels (JSON Lines of `quote` and `keep`), with the threshold chosen on other sessions."""
    labels = {row["quote"]: row["keep"] for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())}
    distiller = Distiller(embedder)
    shipped, distiller.keep_odds = distiller.keep_odds, THRESHOLDS[0]
    rows = []
    for number, session in enumerate(_sessions(folder)):
        for statement in distiller.distil(session):
            if known := [labels[source.quote] for source in statement.sources if source.quote in labels]:
                rows.append((number, math.log(statement.score / max(1 - statement.score, 1e-4)), any(known)))
    groups, odds, good = (np.array(column) for column in zip(*rows, strict=True))
    kept = np.zeros(len(rows), dtype=bool)
    for train, test in GroupKFold(FOLDS).split(odds, good, groups):
        enough = (bar for bar in THRESHOLDS if good[train][odds[train] >= bar].mean() >= WANTED_PRECISION)
        kept[test] = odds[test] >= next(enough, THRESHOLDS[-1])
    print(f"Threshold chosen on other sessions: {good[kept].sum()} good of {kept.sum()} labelled")
    print(f"Shipped threshold: {good[odds >= shipped].sum()} good of {(odds >= shipped).sum()} labelled")


def _sessions(folder: Path) -> list[Session]:
    parsed = (parse_session(f"memory://{path.stem}", path.read_text("utf-8")) for path in sorted(folder.rglob("*.md")))
    return [session for session in parsed if session]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-model", action="store_true", help="use the classifier that needs no embeddings")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("refit", help="fit both sets of weights on the shipped examples")
    commands.add_parser("examples", help=examples.__doc__)
    commands.add_parser("planted", help=planted.__doc__).add_argument("path", type=Path)
    commands.add_parser("read", help=read.__doc__).add_argument("folder", type=Path)
    judged = commands.add_parser("labelled", help=labelled.__doc__)
    judged.add_argument("folder", type=Path)
    judged.add_argument("path", type=Path)
    options = vars(parser.parse_args())
    embedder = None
    if not options.pop("no_model"):
        if not (export := find_export(DEFAULT_MODEL)):
            parser.exit(1, f"{DEFAULT_MODEL} could not be downloaded. Try again online, or pass --no-model.\n")
        embedder = OnnxEmbedder(DEFAULT_MODEL, export)
    command = options.pop("command")
    if command == "refit" and embedder:
        refit(None)
    globals()[command](embedder, **options)


if __name__ == "__main__":
    main()
