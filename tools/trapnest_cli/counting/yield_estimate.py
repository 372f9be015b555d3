"""Estimates the fruit that trees bear from the fruit that photos show: a ratio estimator under two-phase sampling.

Leaves hide fruit, and a fruit may show from two sides. Hand counts of a few trees give the ratio of all to seen, which
is applied to every photographed tree, and their mean to the trees with no photos. The interval covers both sources of
error: how the ratio varies between trees, and how trees vary. Both sets of trees are taken to be chosen at random.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
MIN_HAND_COUNTS = 3  # for an interval; two would give one that is 25 standard errors wide
_INTEGRATION_STEPS = 4000  # enough for Student's t to agree with printed tables


class YieldEstimate(NamedTuple):
    """The estimated number of fruit in an orchard."""

    ratio: float
    """The fruit on a tree for each that its photos show."""
    fruit: float
    interval: tuple[float, float] | None
    """The confidence interval, which is None where too few trees were counted by hand."""


def estimate_yield(pairs: Sequence[tuple[int, float]], others: Sequence[int], trees: int) -> YieldEstimate | None:
    """Returns the yield of so many trees, or None if no hand-counted tree shows any fruit.

    `pairs` are the seen and hand counts of some trees, and `others` the seen counts of the other photographed ones.
    """
    seen, hand = np.array(pairs, float).reshape(-1, 2).T
    if not seen.any():
        return None
    all_seen = np.concatenate([seen, others])
    ratio = float(hand.sum() / seen.sum())
    fruit = trees * ratio * float(all_seen.mean())
    if len(pairs) == trees:
        return YieldEstimate(ratio, fruit, (fruit, fruit))
    if np.count_nonzero(seen) < MIN_HAND_COUNTS:
        return YieldEstimate(ratio, fruit, None)
    margin = trees * _margin_per_tree(seen, hand, all_seen, ratio, trees)
    lowest = max(fruit - margin, float(hand.sum()))  # the fruit that were counted by hand are certainly there
    return YieldEstimate(ratio, fruit, (lowest, fruit + margin))


def _margin_per_tree(
    seen: NDArray[np.float64], hand: NDArray[np.float64], all_seen: NDArray[np.float64], ratio: float, trees: int
) -> float:
    """Returns half the width of the confidence interval of the mean fruit on a tree."""
    counted = len(seen)
    photographed = len(all_seen)
    residuals = hand - ratio * seen
    # A tree draws the ratio towards itself by its share of the fruit, so its residual looks smaller than a new tree's.
    leverage = seen / seen.sum()
    residual_variance = np.mean(residuals**2 / (1 - leverage)) * (all_seen.mean() / seen.mean()) ** 2
    if photographed == counted:
        tree_variance = hand.var(ddof=1)
    else:
        tree_variance = ratio**2 * all_seen.var(ddof=1) + residual_variance
    variance_from_ratio = (1 / counted - 1 / photographed) * residual_variance
    variance_from_trees = (1 / photographed - 1 / trees) * tree_variance
    # Each part takes its own t, since a few hand counts should not widen what many photos have settled.
    ratio_part = student_t(counted - 1) ** 2 * variance_from_ratio
    trees_part = student_t(photographed - 1) ** 2 * variance_from_trees
    return math.sqrt(ratio_part + trees_part)


def student_t(degrees_of_freedom: int) -> float:
    """Returns the critical value of Student's t for a two-sided interval, by numerical integration.

    With t = sqrt(degrees of freedom) * tan(angle), the density is a power of the angle's cosine.
    """
    angles = np.linspace(0, math.pi / 2, _INTEGRATION_STEPS + 1)
    midpoints = (angles[1:] + angles[:-1]) / 2
    density = np.cos(midpoints) ** (degrees_of_freedom - 1)
    cumulative = density.cumsum() / density.sum()
    critical_angle = np.interp(CONFIDENCE, cumulative, angles[1:])
    return math.sqrt(degrees_of_freedom) * math.tan(critical_angle)
