"""Where a model's raw scores are cut. That depends on what its mistakes cost."""

from collections.abc import Callable

import numpy as np

from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.scoring import ClassScore

Rule = Callable[[ClassScore], float]

FLAT_F = 0.02
THRESHOLD_RANGE = (0.15, 0.75)  # a best F beyond these is an accident of a small sample
ALARM_BETA = 0.5  # a bird that one look misses is seen by the next, but a false alarm is not taken back


def at_best_f(result: ClassScore, beta: float = 1) -> float:
    """F is flat around its best, and just where it peaks is chance. The middle of the flat has a margin both ways."""
    if not result.best_f:
        return CONFIDENT_SCORE
    _, precision, recall, _ = result.curve.T
    f = (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-9)
    flat = np.flatnonzero(f >= f.max() - FLAT_F)
    return _midway(result, flat[0], flat[-1] + 1)


def against_false_alarms(result: ClassScore) -> float:
    return at_best_f(result, ALARM_BETA)


def for_a_true_total(result: ClassScore) -> float:
    """As many are imagined as are missed, which is where precision meets recall."""
    if not result.best_f:
        return CONFIDENT_SCORE
    _, precision, recall, _ = result.curve.T
    last = int(np.flatnonzero(precision >= recall).max(initial=0))
    return _midway(result, last, last + 1)


def _midway(result: ClassScore, first: int, second: int) -> float:
    scores = np.append(result.curve[:, 0], 0)
    return round(float(np.clip((scores[first] + scores[second]) / 2, *THRESHOLD_RANGE)), 3)
