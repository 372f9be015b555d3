"""The pictures on which a model did worst, with what was wrong in each."""

import base64
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from trapnest.geometry import Rect
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import match
from trapnest_cli.evaluation.results import Result

EXHIBITS = 24
_SIDE_PX = 640
_CONTEXT = 2.5  # times the extent of the mistakes is shown
_CLOSEST = 0.2  # of the picture's width
_WIDEST_TILES = 1.5


class Mark(NamedTuple):
    verdict: Literal["right", "false", "missed"]
    label: str
    box: Rect
    score: float
    """For a missed thing, that of the box which came too low to count; 0 if there was none."""


class Exhibit(NamedTuple):
    name: str
    jpeg: str
    """Base64."""
    marks: list[Mark]


def worst(results: Sequence[Result], classes: Sequence[str]) -> list[Exhibit]:
    """A mistake weighs more the surer the model was of it."""
    marked = [(result, [mark for label in classes for mark in _marks(result, label)]) for result in results]
    marked = sorted((pair for pair in marked if _weight(pair[1])), key=lambda pair: -_weight(pair[1]))
    return [_exhibit(result, marks) for result, marks in marked[:EXHIBITS]]


def _marks(result: Result, label: str) -> Iterator[Mark]:
    matched = match(result.truth, result.found, label)
    scores = [0.0] * len(matched.truth)
    for box, pair in zip(matched.found, matched.paired[0], strict=True):
        if pair >= 0:
            scores[pair] = box.score
        if box.score >= CONFIDENT_SCORE:
            yield Mark("right" if pair >= 0 else "false", label, box.box, box.score)
    for rect, score in zip(matched.truth, scores, strict=True):
        if score < CONFIDENT_SCORE:
            yield Mark("missed", label, rect, score)


def _weight(marks: Sequence[Mark]) -> float:
    return sum({"right": 0, "false": mark.score, "missed": 1 - mark.score}[mark.verdict] for mark in marks)


def _exhibit(result: Result, marks: Sequence[Mark]) -> Exhibit:
    """Closer up where the mistakes lie together, since an egg may be a few pixels of the whole."""
    wrong = np.array([mark.box for mark in marks if mark.verdict != "right"])
    widest = min(_WIDEST_TILES / result.tiles**0.5, 1)
    if widest < 1:  # all of a large photo would show no fruit at all, so take its thickest knot of mistakes
        near = np.abs(wrong[:, None, :2] - wrong[:, :2]).max(2) < widest / 3
        wrong = wrong[near[near.sum(1).argmax()]]
    low, high = wrong[:, :2].min(0), wrong[:, 2:].max(0)
    share = min(max(_CONTEXT * float((high - low).max()), _CLOSEST), widest)
    corner = ((low + high - share) / 2).clip(0, 1 - share)
    image = read_picture(result.picture.path)
    size = np.array(image.shape[1::-1])
    (left, top), (right, bottom) = (corner * size).astype(int), np.ceil((corner + share) * size).astype(int)
    shown = (size * (_SIDE_PX / size.max())).astype(int).clip(1)
    jpeg = cv2.imencode(".jpg", resize(image[top:bottom, left:right], *shown), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    moved = [mark._replace(box=tuple((np.array(mark.box) - np.tile(corner, 2)) / share)) for mark in marks]
    return Exhibit(result.picture.path.name, base64.b64encode(jpeg.tobytes()).decode(), moved)
