from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def temporal_pruning(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
