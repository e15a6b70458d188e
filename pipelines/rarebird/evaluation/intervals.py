"""95 % intervals for the scores of one class against the rest, by a Bayesian bootstrap."""

import numpy as np

from rarebird.arrays import Floats
from rarebird.evaluation.metrics import ScoreCounts, at_threshold, of_ranking, operating_points
from rarebird.seeds import generator

_N_DRAWS = 1000
_JEFFREYS = 0.5  # Half a row more in each cell, so that no errors in ten rows is not taken for certainty.


def intervals(scored: ScoreCounts, threshold: float, row_weights: Floats) -> dict[str, list[float]]:
    """row_weights: (2,), by class, how many counts one independent row is worth."""
    rng, (fp, tp) = generator(0, "intervals"), scored.at(threshold)

    def drawn(counts: Floats, prior: float) -> Floats:
        units = row_weights[:, None, None]
        return rng.gamma(counts[:, :, None] / units + prior, size=(*counts.shape, _N_DRAWS)) * units

    flagged = np.array([fp, tp])
    (fps, tns), (tps, fns) = drawn(
        np.column_stack([flagged, np.maximum(0, scored.counts.sum(axis=1) - flagged)]), _JEFFREYS
    )
    points = operating_points(scored)
    steps = np.diff([[0, 0, *points.fp], [0, 0, *points.tp]])
    draws = at_threshold(tps, fps, fns, tns) | of_ranking(*drawn(steps, 0).cumsum(axis=1))
    found = at_threshold(tp, fp, *(scored.counts.sum(axis=1) - flagged)[::-1]) | of_ranking(*scored.flagged())
    bounds = {key: np.quantile(values, [0.025, 0.975]) for key, values in draws.items()}
    return {key: [float(min(low, found[key])), float(max(high, found[key]))] for key, (low, high) in bounds.items()}
