"""95% intervals for a class's share of a rule's rows, and for the rule's lift."""

import math
from typing import NamedTuple

_Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


def share(hits: int, rows: int) -> Estimate:
    """Return a proportion with Wilson's interval."""
    if not rows:
        return Estimate()
    centre, total = hits + _Z**2 / 2, rows + _Z**2
    half = _Z * math.sqrt(hits * (rows - hits) / rows + _Z**2 / 4)
    low = (centre - half) / total if hits else 0.0
    return Estimate(hits / rows, low, (centre + half) / total if hits < rows else 1.0)


def lift(hits: int, rows: int, all_hits: int, all_rows: int) -> Estimate:
    """The share among some rows over that among all.

    Those two shares are not independent, so the interval comes from comparing the rows with
    the rest of the table.
    """
    if not (rows and all_hits):
        return Estimate()
    if rows == all_rows:
        return Estimate(1.0, 1.0, 1.0)
    inside, outside = share(hits, rows), share(all_hits - hits, all_rows - rows)
    least, weight = _least_ratio(inside, outside), rows / all_rows
    return Estimate(
        inside.value * all_rows / all_hits,
        least / (weight * least + 1 - weight),
        1 / (weight + (1 - weight) * _least_ratio(outside, inside)),
    )


def _least_ratio(top: Estimate, bottom: Estimate) -> float:
    """Return the r at which the interval for `top - r * bottom` ends at 0."""
    if not top.value:
        return 0.0
    product = top.value * bottom.value
    above, below = (
        top.low * (2 * top.value - top.low),
        bottom.high * (2 * bottom.value - bottom.high),
    )
    return above / (product + math.sqrt(product**2 - above * below))
