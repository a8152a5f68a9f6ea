from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def manifold_consolidation(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
