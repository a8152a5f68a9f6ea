from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def soft_identity_anchor(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
