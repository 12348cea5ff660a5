"""Cuts that are short to write, so that a rule as printed is the rule as measured."""

import numpy as np

from likewise.arrays import Array


def roundest(value: float, reach: float) -> float:
    """The number with the fewest digits within `reach` of `value`.

    >>> roundest(2.4375, 0.1), roundest(1234.5, 40)
    (2.4, 1200.0)
    """
    shortenings = (float(f"{value:.{digits}g}") for digits in range(1, 16))
    return next((short for short in shortenings if abs(short - value) <= reach), value)


def plain_cuts(cuts: Array, values: Array) -> Array:
    """Each cut moved to a round number near by: within its gap between `values`, or past a hundredth of them."""
    ordered = np.sort(values[~np.isnan(values)])
    place, slack = np.searchsorted(ordered, cuts, side="right"), len(ordered) // 100
    below, above = ordered[(place - 1 - slack).clip(0)], ordered[(place + slack).clip(max=len(ordered) - 1)]
    reach = np.minimum(cuts - below, above - cuts) / 2
    return np.unique([roundest(cut, near) for cut, near in zip(cuts.tolist(), reach.tolist(), strict=True)])


def short_cuts(cuts: Array) -> list[float]:
    """Cuts without the digits that matter to next to no row."""
    reach = np.diff(cuts).min() / 200 if len(cuts) > 1 else np.abs(cuts).sum() * 1e-9
    return [roundest(cut, reach) for cut in cuts.tolist()]
