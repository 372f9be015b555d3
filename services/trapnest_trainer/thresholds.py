"""Chooses a class's score threshold from its precision-recall curve. The rule depends on what a mistake costs."""

from collections.abc import Callable

import numpy as np

from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.scoring import ClassScore

ThresholdRule = Callable[[ClassScore], float]

PLATEAU_F = 0.02  # an F-score this near the best is as good
MIN_THRESHOLD = 0.15  # a best F-score beyond these two is an accident of a small sample
MAX_THRESHOLD = 0.75
FALSE_ALARM_BETA = 0.5  # a bird that one look misses is seen by the next, but a false alarm is not taken back


def at_best_f(result: ClassScore, beta: float = 1) -> float:
    """Returns the middle of the plateau around the best F-beta score. Just where the score peaks is chance."""
    if not result.best_f:
        return CONFIDENT_SCORE
    _, precision, recall, _ = result.curve.T
    f_beta = (1 + beta**2) * precision * recall / np.maximum(beta**2 * precision + recall, 1e-9)
    plateau = np.flatnonzero(f_beta >= f_beta.max() - PLATEAU_F)
    return _midway_between_rows(result, plateau[0], plateau[-1] + 1)


def against_false_alarms(result: ClassScore) -> float:
    """Returns a threshold that favours precision over recall."""
    return at_best_f(result, FALSE_ALARM_BETA)


def at_break_even(result: ClassScore) -> float:
    """Returns the threshold where precision meets recall. False boxes then make up for misses, so totals are true."""
    if not result.best_f:
        return CONFIDENT_SCORE
    _, precision, recall, _ = result.curve.T
    last_row = int(np.flatnonzero(precision >= recall).max(initial=0))
    return _midway_between_rows(result, last_row, last_row + 1)


def _midway_between_rows(result: ClassScore, first_row: int, second_row: int) -> float:
    scores = np.append(result.curve[:, 0], 0)
    midpoint = (scores[first_row] + scores[second_row]) / 2
    return round(float(np.clip(midpoint, MIN_THRESHOLD, MAX_THRESHOLD)), 3)
