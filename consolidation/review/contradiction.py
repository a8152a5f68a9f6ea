"""Two facts of which the later may have replaced the earlier."""

from __future__ import annotations

from nightfold.consolidation.changes import Changes
from nightfold.consolidation.marks import fingerprint
from nightfold.consolidation.replacing.history import History, mark_for
from nightfold.consolidation.replacing.said import Said
from nightfold.consolidation.review.proposal import Proposal
from nightfold.memory.markdown.wikilinks import without_brackets
from nightfold.memory.search.superseded import REPLACED
from nightfold.memory.store import Store
from nightfold.memory.vault import path_of


def contradiction(old: Said, new: Said) -> Proposal:
    was, now = (" ".join(without_brackets(said.quote).split()) for said in (old, new))
    return Proposal(
        "contradiction",
        f"{fingerprint(was)} {fingerprint(now)}",
        f"Mark “{was}” as replaced by “{now}”",
        f"They were said on {old.when:%Y-%m-%d} and {new.when:%Y-%m-%d} and seem to conflict, but both may hold.",
        (old.source, new.source),
        {"mark": mark_for(old, new)},
    )


def accept(store: Store, proposal: Proposal) -> Changes:
    changes = Changes()
    history = History(store, store.state.all_learned(REPLACED), changes)
    history.add(path_of(proposal.evidence[0].uri), proposal.payload["mark"])
    for path in history.citing_notes():
        history.revise(path)
    return changes
