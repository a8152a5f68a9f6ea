from __future__ import annotations

from nightfold.consolidation.night import Night, Outcome


def cross_layer_promotion(night: Night) -> Outcome:
    return Outcome("not built", skipped=True)
