"""Picks the pictures on which a model did worst, and shows what was wrong in each."""

import base64
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.messages import CONFIDENT_SCORE
from trapnest.pixels import Image
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import match
from trapnest_cli.evaluation.predictions import PicturePrediction

# The report embeds its pictures, so these three trade what it shows against its size.
MAX_PICTURES = 24
_SHOWN_SIDE_PX = 640
_JPEG_QUALITY = 80

_CONTEXT_FACTOR = 2.5  # a view is so many times as wide as its mistakes, to show what surrounds them
_MIN_VIEW_SHARE = 0.2  # of the picture's width
_MAX_VIEW_TILES = 1.5  # across; a wider view of a large photo would show no fruit at all


class JudgedBox(NamedTuple):
    """A box that the model found or missed."""

    verdict: Literal["right", "false", "missed"]
    label: str
    box: Rect
    score: float
    """For a missed object, the score of the box that came too low to count, or 0 if there was none."""


class GalleryPicture(NamedTuple):
    """A view of one picture's mistakes. Its boxes are in shares of the view."""

    name: str
    jpeg_base64: str
    boxes: list[JudgedBox]


def worst_pictures(predictions: Sequence[PicturePrediction], classes: Sequence[str]) -> list[GalleryPicture]:
    """Returns the pictures with mistakes, worst first. A mistake weighs more the surer the model was of it."""
    with_mistakes = []
    for prediction in predictions:
        boxes = [box for label in classes for box in _judge_boxes(prediction, label)]
        if severity := sum(map(_severity, boxes)):
            with_mistakes.append((severity, prediction, boxes))
    with_mistakes.sort(key=lambda entry: -entry[0])
    return [_gallery_picture(prediction, boxes) for _, prediction, boxes in with_mistakes[:MAX_PICTURES]]


def _judge_boxes(prediction: PicturePrediction, label: str) -> Iterator[JudgedBox]:
    matched = match(prediction.truth, prediction.found, label)
    scores_of_truth = [0.0] * len(matched.truth)
    for box, truth_index in zip(matched.found, matched.paired[0], strict=True):
        is_paired = truth_index >= 0
        if is_paired:
            scores_of_truth[truth_index] = box.score
        if box.score >= CONFIDENT_SCORE:
            yield JudgedBox("right" if is_paired else "false", label, box.box, box.score)
    for rect, score in zip(matched.truth, scores_of_truth, strict=True):
        if score < CONFIDENT_SCORE:
            yield JudgedBox("missed", label, rect, score)


def _severity(box: JudgedBox) -> float:
    match box.verdict:
        case "false":
            return box.score
        case "missed":
            return 1 - box.score
    return 0


def _gallery_picture(prediction: PicturePrediction, boxes: Sequence[JudgedBox]) -> GalleryPicture:
    mistakes = np.array([box.box for box in boxes if box.verdict != "right"])
    corner, share = _view_of(mistakes, prediction.tiles)
    jpeg = _render_view(read_picture(prediction.picture.path), corner, share)
    offset = np.tile(corner, 2)
    boxes_in_view = [box._replace(box=tuple((np.array(box.box) - offset) / share)) for box in boxes]
    return GalleryPicture(prediction.picture.path.name, base64.b64encode(jpeg).decode(), boxes_in_view)


def _view_of(mistakes: NDArray[np.float64], tiles: int) -> tuple[NDArray[np.float64], float]:
    """Returns the top left corner of the view, and its share of the picture's sides.

    It goes closer where the mistakes lie together, since an egg may be a few pixels of the whole.
    """
    max_share = min(_MAX_VIEW_TILES / tiles**0.5, 1)
    if max_share < 1:
        mistakes = _densest_cluster(mistakes, radius=max_share / 3)
    top_left = mistakes[:, :2].min(0)
    bottom_right = mistakes[:, 2:].max(0)
    extent = float((bottom_right - top_left).max())
    share = min(max(_CONTEXT_FACTOR * extent, _MIN_VIEW_SHARE), max_share)
    corner = ((top_left + bottom_right - share) / 2).clip(0, 1 - share)
    return corner, share


def _densest_cluster(rects: NDArray[np.float64], radius: float) -> NDArray[np.float64]:
    """Returns the box that has the most neighbours, together with those neighbours."""
    are_neighbours = np.abs(rects[:, None, :2] - rects[:, :2]).max(2) < radius
    centre = are_neighbours.sum(1).argmax()
    cluster: NDArray[np.float64] = rects[are_neighbours[centre]]
    return cluster


def _render_view(image: Image, corner: NDArray[np.float64], share: float) -> bytes:
    size_px = np.array(image.shape[1::-1])
    left, top = (corner * size_px).astype(int)
    right, bottom = np.ceil((corner + share) * size_px).astype(int)
    width, height = (size_px * (_SHOWN_SIDE_PX / size_px.max())).astype(int).clip(1)
    view = resize(image[top:bottom, left:right], width, height)
    return cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
