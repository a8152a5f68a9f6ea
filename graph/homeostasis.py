"""A cap on the total strength of each concept's edges, for which they then compete."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping
from itertools import accumulate

from nightfold.graph.downscale import Pair

_ROUNDING = 1e-9


def capped(edges: Mapping[Pair, float], concepts: Container[str], cap: float, least: float) -> dict[Pair, float]:
    """The new weight of each edge that must change to bring these concepts within the cap.

    A concept's edges shrink in proportion, but none is pushed under `least`: the weakest go to 0 instead.
    Otherwise a concept with very many edges would see them all fall under the pruning floor together.
    """
    weights, around = dict(edges), defaultdict(list)
    for pair in edges:
        for name in pair:
            if name in concepts:
                around[name].append(pair)
    # Heaviest first, since that relieves its neighbours too.
    for name in sorted(around, key=lambda name: (-sum(edges[pair] for pair in around[name]), name)):
        own = sorted((pair for pair in around[name] if weights[pair]), key=lambda pair: (-weights[pair], pair))
        totals = list(accumulate(weights[pair] for pair in own))
        if not own or totals[-1] <= cap + _ROUNDING:
            continue
        fits = (t <= cap + _ROUNDING or weights[pair] * cap / t >= least for pair, t in zip(own, totals, strict=True))
        count = max(sum(fits), 1)
        factor = min(cap / totals[count - 1], 1.0)
        weights |= {pair: weights[pair] * factor if place < count else 0.0 for place, pair in enumerate(own)}
    return {pair: weight for pair, weight in weights.items() if abs(weight - edges[pair]) > _ROUNDING}
