"""How well found boxes agree with labelled ones. AP follows COCO's rules, and is tested against pycocotools."""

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

_OVERLAPS = np.linspace(0.5, 0.95, 10)
_RECALLS = np.linspace(0, 1, 101)


class Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def box(self) -> Rect: ...


class Match(NamedTuple):
    """One class in one picture. Found boxes are best first, and each array has a row for each overlap required."""

    truth: list[Rect]
    found: list[Box]
    paired: NDArray[np.intp]
    """For each found box, the index of its labelled box, or -1."""
    ignored: NDArray[np.bool_]
    """Found boxes that count neither way, since they are of another size or sort than the one asked about."""
    labelled: int
    ranked: int = MAX_RANKED
    """How many of the found boxes AP looks at."""


@dataclass(frozen=True)
class ClassScore:
    """None is a figure that cannot be had, such as the recall of a class that has no labels."""

    labelled: int
    counted: int
    ap50: float | None
    ap: float | None
    """The mean for overlaps of 50% to 95%."""
    precision: float | None
    recall: float | None
    f: float | None
    count_error: float
    """By how many a picture's count is off, on average."""
    exact_count: float
    """The share of pictures whose count is right."""
    pictures_without: int
    false_alarms: int
    """How many of the pictures with no such label have a sighting all the same."""
    best_f: float
    best_threshold: float
    curve: NDArray[np.float64]
    """A row of score, precision, recall and F for each threshold, from the highest."""


@dataclass(frozen=True)
class Scores:
    pictures: int
    classes: dict[str, ClassScore]

    @property
    def map50(self) -> float | None:
        return _mean([score.ap50 for score in self.classes.values()])

    @property
    def map(self) -> float | None:
        return _mean([score.ap for score in self.classes.values()])


def score(truths: Sequence[Sequence[Labelled]], found: Sequence[Sequence[Box]], classes: Sequence[str]) -> Scores:
    """`truths` and `found` have an entry for each picture. Precision, recall, F and counts are taken at 0.5."""
    pictures = list(zip(truths, found, strict=True))
    return Scores(len(pictures), {name: summarise([match(*pair, name) for pair in pictures]) for name in classes})


def overlaps(first: Sequence[Rect], second: Sequence[Rect]) -> NDArray[np.float64]:
    """Intersection over union, with a row for each of the first boxes."""
    a, b = np.array(first, float).reshape(-1, 1, 4), np.array(second, float).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return np.asarray(shared / np.maximum(_areas(a) + _areas(b) - shared, 1e-18))


def match(
    truth: Sequence[Labelled],
    found: Sequence[Box],
    label: str,
    size: tuple[float, float] = ANY_SIZE,
    among: Callable[[Rect], bool] | None = None,
) -> Match:
    """Each found box, best first, takes the free labelled box that it overlaps most.

    Only boxes with an area within `size`, and for which `among` holds, are scored.
    """
    wanted = [thing.box for thing in truth if thing.label == label]
    boxes = sorted((box for box in found if box.label == label), key=lambda box: -box.score)
    rects = [box.box for box in boxes]
    overlap, other_size = overlaps(rects, wanted), _outside(wanted, size, among)
    paired = np.full((len(_OVERLAPS), len(boxes)), -1, np.intp)
    ignored = np.tile(_outside(rects, size, among), (len(_OVERLAPS), 1))
    free = np.ones((len(_OVERLAPS), len(wanted)), bool)
    for index in np.flatnonzero((overlap >= _OVERLAPS[0]).any(1)):
        merit = np.where(free & (overlap[index] >= _OVERLAPS[:, None]), overlap[index] + ~other_size, 0)
        rows = np.flatnonzero(merit.any(1))
        chosen = len(wanted) - 1 - merit[rows, ::-1].argmax(1)  # COCO gives a tie to the last
        paired[rows, index], ignored[rows, index], free[rows, chosen] = chosen, other_size[chosen], False
    return Match(wanted, boxes, paired, ignored, int((~other_size).sum()))


def summarise(matches: Sequence[Match]) -> ClassScore:
    """One class over one or more pictures."""
    labelled = sum(each.labelled for each in matches)
    scores = np.array([box.score for each in matches for box in each.found])
    order = np.argsort(-scores, kind="stable")
    scores = scores[order]
    hits = np.hstack([each.paired >= 0 for each in matches])[:, order]
    counted = ~np.hstack([each.ignored for each in matches])[:, order]
    ranked = counted & np.hstack([np.arange(len(each.found)) < each.ranked for each in matches])[order]
    aps = [_average_precision(row[keep], labelled) for row, keep in zip(hits, ranked, strict=True)] if labelled else []
    sighted = hits[0, counted[0] & (scores >= CONFIDENT_SCORE)]
    right, curve = int(sighted.sum()), _curve(scores[counted[0]], hits[0, counted[0]], labelled)
    counts, labels = np.array([(_count(each), each.labelled) for each in matches]).T
    errors = np.abs(counts - labels)
    return ClassScore(
        labelled=labelled,
        counted=len(sighted),
        ap50=aps[0] if aps else None,
        ap=_mean(aps),
        precision=right / len(sighted) if len(sighted) else None,
        recall=right / labelled if labelled else None,
        f=2 * right / (len(sighted) + labelled) if len(sighted) + labelled else None,
        count_error=float(errors.mean()),
        exact_count=float((errors == 0).mean()),
        pictures_without=int((labels == 0).sum()),
        false_alarms=int(np.count_nonzero(counts[labels == 0])),
        best_f=float(curve[:, 3].max(initial=0)),
        best_threshold=_best_threshold(curve),
        curve=curve,
    )


def _count(each: Match) -> int:
    sighted = np.array([box.score >= CONFIDENT_SCORE for box in each.found], bool)
    return int((sighted & ~each.ignored[0]).sum())


def _average_precision(hits: NDArray[np.bool_], labelled: int) -> float:
    right = hits.cumsum()
    best_ahead = np.maximum.accumulate((right / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(np.append(best_ahead, 0)[np.searchsorted(right / labelled, _RECALLS)].mean())


def _curve(scores: NDArray[np.float64], hits: NDArray[np.bool_], labelled: int) -> NDArray[np.float64]:
    right, taken = hits.cumsum(), np.arange(1, len(hits) + 1)
    rows = np.column_stack([scores, right / taken, right / max(labelled, 1), 2 * right / (taken + labelled)])
    return rows[np.diff(scores, append=-1) < 0]  # no threshold parts equal scores


def _best_threshold(curve: NDArray[np.float64]) -> float:
    """Midway between the last score that the best F takes and the first that it leaves, for a margin both ways."""
    if not curve[:, 3].any():
        return CONFIDENT_SCORE
    best = int(curve[:, 3].argmax())
    return float(np.append(curve[:, 0], 0)[best : best + 2].mean())


def _areas(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).prod(-1))


def _outside(
    boxes: Sequence[Rect], size: tuple[float, float], among: Callable[[Rect], bool] | None
) -> NDArray[np.bool_]:
    areas = _areas(np.array(boxes, float).reshape(-1, 4))
    outside = (areas < size[0]) | (areas >= size[1])
    return outside | ~np.array([among(box) for box in boxes], bool) if among else outside


def _mean(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return fmean(known) if known else None
