"""Measures by Monte Carlo simulation how often the yield's confidence interval covers the truth.

python -m benchmarks.orchards
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from trapnest_cli.counting.yield_estimate import estimate_yield

ORCHARDS = 2000
# Trees in all, photographed and counted by hand.
SURVEYS = ((30, 30, 3), (30, 30, 5), (500, 10, 10), (500, 30, 5), (500, 100, 10), (500, 500, 20))


class IntervalCoverage(NamedTuple):
    """How one design of survey fares over many orchards."""

    covered: float
    """The share of orchards whose interval holds the truth."""
    half_width: float
    """The median half-width, as a share of the truth."""
    bias: float


def simulate(trees: int, photographed: int, counted: int, hiding: float, orchards: int = ORCHARDS) -> IntervalCoverage:
    """Returns how the estimate fares in orchards whose loads are skewed and vary by half.

    About 40% of the fruit shows, give or take a fifth, and a few leaves are counted as fruit.
    With `hiding`, a heavier tree shows a smaller share, so that no one ratio is true.
    """
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(orchards):
        loads = rng.gamma(4, 150, trees).round() + 1
        showing = rng.beta(14, 21, trees) * (loads / 600) ** -hiding
        seen = (rng.poisson(loads * showing) + rng.poisson(5, trees)).tolist()
        found = estimate_yield(list(zip(seen[:counted], loads, strict=False)), seen[counted:photographed], trees)
        assert found is not None and found.interval is not None
        low, high = found.interval
        truth = loads.sum()
        outcomes.append((low <= truth <= high, (high - low) / 2 / truth, found.fruit / truth - 1))
    covered, half_width, error = np.array(outcomes).T
    return IntervalCoverage(covered.mean(), float(np.median(half_width)), error.mean())


def main() -> None:
    print("Trees  Photographed  By hand  Heavy trees hide more  Covered  Half-width   Bias")
    for (trees, photographed, counted), hiding in product(SURVEYS, (0, 0.3)):
        covered, half_width, bias = simulate(trees, photographed, counted, hiding)
        survey = f"{trees:5} {photographed:13} {counted:8} {'yes' if hiding else 'no':>22}"
        print(f"{survey} {covered:8.1%} {half_width:11.1%} {bias:+6.1%}")


if __name__ == "__main__":
    main()
