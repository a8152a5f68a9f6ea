from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def hebbian_homeostasis(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
