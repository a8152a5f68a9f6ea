from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def soul_drift_refusion(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
