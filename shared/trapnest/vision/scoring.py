"""Scores detections against ground truth: AP, precision, recall, F and the error of counts.

AP follows COCO's rules, and is tested against pycocotools.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.messages import CONFIDENT_SCORE, Box

SCORING_FLOOR = 0.001  # ask a model for boxes down to this, or the tail of the curve is lost and AP with it
ANY_SIZE = (0.0, float("inf"))
MAX_RANKED = 100  # COCO's limit for each class in a picture; it bears on AP alone

_IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)  # COCO's; row 0 of a match is therefore at an IoU of 0.5
_RECALL_POINTS = np.linspace(0, 1, 101)  # at which COCO samples the precision
_SCORE_COLUMN = 0  # of `ClassScore.curve`
_F_COLUMN = 3


class LabelledBox(Protocol):
    """Anything with a class name and a box, which can serve as ground truth."""

    @property
    def label(self) -> str: ...
    @property
    def box(self) -> Rect: ...


class ClassMatching(NamedTuple):
    """The matching of one class's detections to its ground truth, in one picture.

    Detections are best first, and each array has a row for each IoU threshold.
    """

    truth: list[Rect]
    found: list[Box]
    paired: NDArray[np.intp]
    """For each detection, the index of its ground-truth box, or -1."""
    ignored: NDArray[np.bool_]
    """The detections that count neither way, since they are of another size or sort than the one asked about."""
    labelled: int
    """How many of the ground-truth boxes count."""
    ranked: int = MAX_RANKED
    """How many of the detections AP looks at."""


@dataclass(frozen=True)
class ClassScore:
    """The metrics of one class. One that is undefined, such as the recall of a class with no labels, is None."""

    labelled: int
    counted: int
    ap50: float | None
    ap: float | None
    """The mean AP over IoU thresholds from 0.5 to 0.95."""
    precision: float | None
    recall: float | None
    f: float | None
    count_error: float
    """The mean absolute error of a picture's count."""
    exact_count: float
    """The share of pictures whose count is right."""
    pictures_without: int
    false_alarms: int
    """How many of the pictures with no such label have a confident detection all the same."""
    best_f: float
    best_threshold: float
    curve: NDArray[np.float64]
    """A row of score, precision, recall and F for each threshold, from the highest."""


@dataclass(frozen=True)
class DetectionScores:
    """The metrics of every class over a set of pictures."""

    pictures: int
    classes: dict[str, ClassScore]

    @property
    def map50(self) -> float | None:
        return _mean_of_known([result.ap50 for result in self.classes.values()])

    @property
    def map(self) -> float | None:
        return _mean_of_known([result.ap for result in self.classes.values()])


def score(
    truths: Sequence[Sequence[LabelledBox]], found: Sequence[Sequence[Box]], classes: Sequence[str]
) -> DetectionScores:
    """Scores each class. `truths` and `found` have an entry for each picture.

    Precision, recall, F and counts are taken at a score of 0.5.
    """
    pictures = list(zip(truths, found, strict=True))
    by_class = {}
    for name in classes:
        by_class[name] = summarise([match(truth, boxes, name) for truth, boxes in pictures])
    return DetectionScores(len(pictures), by_class)


def iou_matrix(first: Sequence[Rect], second: Sequence[Rect]) -> NDArray[np.float64]:
    """Returns the intersection over union (IoU) of every pair, with a row for each of the first boxes."""
    rows = np.array(first, float).reshape(-1, 1, 4)
    columns = np.array(second, float).reshape(1, -1, 4)
    top_left = np.maximum(rows[..., :2], columns[..., :2])
    bottom_right = np.minimum(rows[..., 2:], columns[..., 2:])
    intersection = (bottom_right - top_left).clip(0).prod(-1)
    union = _areas(rows) + _areas(columns) - intersection
    return np.asarray(intersection / np.maximum(union, 1e-18))


def match(
    truth: Sequence[LabelledBox],
    found: Sequence[Box],
    label: str,
    size: tuple[float, float] = ANY_SIZE,
    among: Callable[[Rect], bool] | None = None,
) -> ClassMatching:
    """Matches greedily: each detection, best first, takes the free ground-truth box with the highest IoU.

    Only boxes with an area within `size`, and for which `among` holds, are scored.
    """
    truth_rects = [each.box for each in truth if each.label == label]
    boxes = sorted((box for box in found if box.label == label), key=lambda box: -box.score)
    found_rects = [box.box for box in boxes]
    ious = iou_matrix(found_rects, truth_rects)
    truth_is_ignored = _is_excluded(truth_rects, size, among)
    priority = np.where(truth_is_ignored, 0, 1)  # added to the IoU, so that a box that counts beats any ignored one

    threshold_count = len(_IOU_THRESHOLDS)
    paired = np.full((threshold_count, len(boxes)), -1, np.intp)
    ignored = np.tile(_is_excluded(found_rects, size, among), (threshold_count, 1))
    is_free = np.ones((threshold_count, len(truth_rects)), bool)
    for index in np.flatnonzero((ious >= _IOU_THRESHOLDS[0]).any(1)):
        is_eligible = is_free & (ious[index] >= _IOU_THRESHOLDS[:, None])
        merit = np.where(is_eligible, ious[index] + priority, 0)
        rows = np.flatnonzero(merit.any(1))
        chosen = len(truth_rects) - 1 - merit[rows, ::-1].argmax(1)  # COCO gives a tie to the last
        paired[rows, index] = chosen
        ignored[rows, index] = truth_is_ignored[chosen]
        is_free[rows, chosen] = False
    return ClassMatching(truth_rects, boxes, paired, ignored, int(np.count_nonzero(~truth_is_ignored)))


class _RankedDetections(NamedTuple):
    """One class's detections in all pictures, best first. The masks have a row for each IoU threshold."""

    scores: NDArray[np.float64]
    is_hit: NDArray[np.bool_]
    is_counted: NDArray[np.bool_]
    counts_for_ap: NDArray[np.bool_]


def summarise(matches: Sequence[ClassMatching]) -> ClassScore:
    """Returns the metrics of one class over one or more pictures."""
    labelled = sum(each.labelled for each in matches)
    detections = _rank(matches)
    aps = _average_precisions(detections, labelled)

    scores = detections.scores[detections.is_counted[0]]
    is_hit = detections.is_hit[0, detections.is_counted[0]]
    curve = _precision_recall_curve(scores, is_hit, labelled)
    confident_hits = is_hit[scores >= CONFIDENT_SCORE]
    counted = len(confident_hits)
    true_positives = int(np.count_nonzero(confident_hits))

    found_counts = np.array([_confident_count(each) for each in matches])
    true_counts = np.array([each.labelled for each in matches])
    count_errors = np.abs(found_counts - true_counts)
    return ClassScore(
        labelled=labelled,
        counted=counted,
        ap50=aps[0] if aps else None,
        ap=_mean_of_known(aps),
        precision=_ratio(true_positives, counted),
        recall=_ratio(true_positives, labelled),
        f=_ratio(2 * true_positives, counted + labelled),
        count_error=float(count_errors.mean()),
        exact_count=float((count_errors == 0).mean()),
        pictures_without=int(np.count_nonzero(true_counts == 0)),
        false_alarms=int(np.count_nonzero(found_counts[true_counts == 0])),
        best_f=float(curve[:, _F_COLUMN].max(initial=0)),
        best_threshold=_best_threshold(curve),
        curve=curve,
    )


def _rank(matches: Sequence[ClassMatching]) -> _RankedDetections:
    scores = np.array([box.score for each in matches for box in each.found])
    order = np.argsort(-scores, kind="stable")
    is_hit = np.hstack([each.paired >= 0 for each in matches])[:, order]
    is_counted = ~np.hstack([each.ignored for each in matches])[:, order]
    is_within_limit = np.hstack([np.arange(len(each.found)) < each.ranked for each in matches])[order]
    return _RankedDetections(scores[order], is_hit, is_counted, is_counted & is_within_limit)


def _confident_count(picture: ClassMatching) -> int:
    is_confident = np.array([box.score >= CONFIDENT_SCORE for box in picture.found], bool)
    return int(np.count_nonzero(is_confident & ~picture.ignored[0]))


def _average_precisions(detections: _RankedDetections, labelled: int) -> list[float]:
    """Returns the AP at each IoU threshold, or nothing for a class with no labels."""
    if not labelled:
        return []
    rows = zip(detections.is_hit, detections.counts_for_ap, strict=True)
    return [_average_precision(is_hit[counts], labelled) for is_hit, counts in rows]


def _average_precision(is_hit: NDArray[np.bool_], labelled: int) -> float:
    true_positives = is_hit.cumsum()
    precision = true_positives / np.arange(1, len(is_hit) + 1)
    recall = true_positives / labelled
    envelope = np.maximum.accumulate(precision[::-1])[::-1]  # the best precision at this recall or any higher
    sampled = np.append(envelope, 0)[np.searchsorted(recall, _RECALL_POINTS)]
    return float(sampled.mean())


def _precision_recall_curve(
    scores: NDArray[np.float64], is_hit: NDArray[np.bool_], labelled: int
) -> NDArray[np.float64]:
    true_positives = is_hit.cumsum()
    taken = np.arange(1, len(is_hit) + 1)
    precision = true_positives / taken
    recall = true_positives / max(labelled, 1)
    f = 2 * true_positives / (taken + labelled)
    is_last_of_its_score = np.diff(scores, append=-1) < 0  # no threshold parts equal scores
    return np.column_stack([scores, precision, recall, f])[is_last_of_its_score]


def _best_threshold(curve: NDArray[np.float64]) -> float:
    """Returns the midpoint of the last score that the best F takes and the first that it leaves, for a margin."""
    f = curve[:, _F_COLUMN]
    if not f.any():
        return CONFIDENT_SCORE
    best = int(f.argmax())
    scores = np.append(curve[:, _SCORE_COLUMN], 0)
    return float(scores[best : best + 2].mean())


def _areas(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(-1))


def _is_excluded(
    boxes: Sequence[Rect], size: tuple[float, float], among: Callable[[Rect], bool] | None
) -> NDArray[np.bool_]:
    min_area, max_area = size
    areas = _areas(np.array(boxes, float).reshape(-1, 4))
    is_excluded = (areas < min_area) | (areas >= max_area)
    if among:
        is_excluded |= ~np.array([among(box) for box in boxes], bool)
    return is_excluded


def _ratio(part: int, total: int) -> float | None:
    return part / total if total else None


def _mean_of_known(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
