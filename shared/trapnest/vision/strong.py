"""Detects with a strong network by multi-scale inference: several passes whose boxes are fused.

The first pass is an overview. A large picture gets a second, in more detail. Eggs are then counted in close-ups, and
heaps and any that stay in doubt get one more pass, closer still. The nearer an object was in a pass to the size at
which the network sees it best, the more that pass counts for it.
"""

import base64
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from trapnest.coded_text import coded
from trapnest.errors import InputError
from trapnest.geometry import side_of
from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.close_ups import CloseUp, close_ups_of
from trapnest.vision.detector import Detector, SinglePassDetector
from trapnest.vision.encoder import EncodedGraph
from trapnest.vision.fusion import DetectionPass, fuse
from trapnest.vision.native import STRONG_KEY, InputSize, NativeFormat, as_tensor
from trapnest.vision.plausibility import plausible, touches
from trapnest.vision.runtime import OnnxGraph

MIN_RAW_SCORE = 0.05  # a weaker box does not move the mean of a few passes
CLOSE_UP_RAW_SCORE = 0.25  # an egg that scores less is not worth the time of a close-up
MIN_DOUBTFUL_SCORE = 0.15  # calibrated; between these two, an egg gets a second close-up
MAX_DOUBTFUL_SCORE = 0.8
FIRST_ROUND_EGG_PX = 52  # an egg's size in the network's input
SECOND_ROUND_EGG_PX = 80  # the sliver of an egg needs this much
MAX_CLOSE_UPS_OF_CROP = 2  # in each round; they bound the time that one picture takes
MAX_CLOSE_UPS_OF_WHOLE = 6


class SizePreference(NamedTuple):
    """The size at which the network sees a kind of object best, as a log-normal curve."""

    best_px: float
    log_deviation: float


EGG_SIZE = SizePreference(56, 0.5)
BIRD_SIZE = SizePreference(160, 0.8)

_CloseUpPlanner = Callable[[list[Box], tuple[int, int]], list[CloseUp]]
"""Chooses close-ups from the eggs found so far and the picture's size."""


class _UnscaledFormat:
    """The format for close-ups, which are cropped at the size that they need."""

    def __init__(self, model_format: NativeFormat) -> None:
        self.classes = model_format.classes
        self.decode = model_format.decode

    def prepare(self, image: Image, whole: bool) -> tuple[NDArray[np.float32], InputSize]:
        return as_tensor(image), InputSize(image.shape[1], image.shape[0])


class StrongDetector:
    """The `Detector` of a strong network. Its passes are fused on raw scores, which are calibrated at the end."""

    def __init__(self, graph: OnnxGraph, model_format: NativeFormat, quick: Detector) -> None:
        self._format = model_format
        self._quick = quick
        self._finds_eggs = "egg" in map(kind_of, model_format.classes)
        raw_format = model_format.uncalibrated()
        self._overview_detector = SinglePassDetector(graph, raw_format)
        self._close_up_detector = SinglePassDetector(graph, _UnscaledFormat(raw_format))

    @classmethod
    def embedded_in(cls, quick_graph: OnnxGraph, quick_format: NativeFormat) -> Self | None:
        """Loads the strong network from the metadata of a model's quick one, or returns None if there is none."""
        if STRONG_KEY not in quick_graph.metadata:
            return None
        source = quick_graph.source
        try:
            content = base64.b64decode(quick_graph.metadata.pop(STRONG_KEY))  # popped, to free its megabytes
        except ValueError:
            raise InputError(coded("model.damaged", "{file} is damaged. Copy it again", file=source)) from None
        graph = EncodedGraph(content, source, quick_graph.threads)
        model_format = NativeFormat.from_metadata(graph.metadata, source)
        if model_format is None:
            return None
        # Steep scores are nearly all 0 or 1, and their mean would be a vote.
        quick = SinglePassDetector(quick_graph, quick_format.model_copy(update={"steepness": 1}))
        return cls(graph, model_format, quick)

    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        passes = self._overview_passes(images, whole)
        if self._finds_eggs:
            self._add_close_up_passes(images, passes, whole, _first_round)
            self._add_close_up_passes(images, passes, whole, self._second_round)
        results = []
        for image, picture_passes in zip(images, passes, strict=True):
            calibrated = map(self._format.calibrate, _fused(picture_passes, image, whole))
            boxes = [box for box in calibrated if box.score >= floor]
            results.append(sorted(boxes, key=lambda box: -box.score))
        return results

    def _overview_passes(self, images: Sequence[Image], whole: bool) -> list[list[DetectionPass]]:
        """Returns each picture's passes over the whole of it."""
        overview_px = self._format.crop_px
        overviews = self._overview_detector.detect(images, MIN_RAW_SCORE, whole=False)
        passes = [[DetectionPass(boxes, partial(_weight_by_size, side_px=overview_px))] for boxes in overviews]
        if whole and self._format.whole_px > overview_px:
            self._add_detail_passes(images, passes)
        if self._format.quick_weight:
            quick_boxes = self._quick.detect(images, MIN_RAW_SCORE, whole=whole)
            for picture_passes, boxes in zip(passes, quick_boxes, strict=True):
                weight = partial(_share_of_weights, list(picture_passes), self._format.quick_weight)
                picture_passes.append(DetectionPass(boxes, weight))
        return passes

    def _add_detail_passes(self, images: Sequence[Image], passes: list[list[DetectionPass]]) -> None:
        """Runs the larger input size on the pictures that are nearer to it than to the overview's."""
        detail_px = self._format.whole_px
        min_area_px = detail_px * self._format.crop_px
        large = [index for index, image in enumerate(images) if _area_px(image) > min_area_px]
        details = self._overview_detector.detect([images[index] for index in large], MIN_RAW_SCORE, whole=True)
        for index, boxes in zip(large, details, strict=True):
            passes[index].append(DetectionPass(boxes, partial(_weight_by_size, side_px=detail_px)))

    def _add_close_up_passes(
        self, images: Sequence[Image], passes: list[list[DetectionPass]], whole: bool, plan: _CloseUpPlanner
    ) -> None:
        limit = MAX_CLOSE_UPS_OF_WHOLE if whole else MAX_CLOSE_UPS_OF_CROP
        planned: list[tuple[int, CloseUp]] = []
        for index, image in enumerate(images):
            eggs = [box for box in _fused(passes[index], image, whole) if _is_worth_a_close_up(box)]
            close_ups = plan(eggs, (image.shape[1], image.shape[0]))
            planned += [(index, close_up) for close_up in close_ups[:limit]]
        crops = [close_up.crop(images[index]) for index, close_up in planned]
        results = self._close_up_detector.detect(crops, MIN_RAW_SCORE, whole=False)
        for (index, close_up), boxes in zip(planned, results, strict=True):
            in_picture = [close_up.to_picture(box) for box in boxes]
            passes[index].append(DetectionPass(in_picture, partial(_weight_in_close_up, close_up)))

    def _second_round(self, eggs: list[Box], size: tuple[int, int]) -> list[CloseUp]:
        """Plans closer views, but only of eggs that are in doubt or that touch another."""
        hard_eggs = [egg for egg in eggs if self._is_doubtful(egg)]
        hard_eggs += [egg for egg, other in combinations(eggs, 2) if touches(egg, other)]
        close_ups = close_ups_of(eggs, size, SECOND_ROUND_EGG_PX, mirrored=False)
        return [close_up for close_up in close_ups if any(close_up.shows(egg.box) for egg in hard_eggs)]

    def _is_doubtful(self, egg: Box) -> bool:
        return MIN_DOUBTFUL_SCORE < self._format.calibrate(egg).score < MAX_DOUBTFUL_SCORE


def _first_round(eggs: list[Box], size: tuple[int, int]) -> list[CloseUp]:
    """Plans a close-up of every egg. It is mirrored, as test-time augmentation."""
    return close_ups_of(eggs, size, FIRST_ROUND_EGG_PX, mirrored=True)


def _is_worth_a_close_up(box: Box) -> bool:
    return kind_of(box.label) == "egg" and box.score >= CLOSE_UP_RAW_SCORE


def _area_px(image: Image) -> int:
    return int(image.shape[0] * image.shape[1])


def _fused(passes: list[DetectionPass], image: Image, whole: bool) -> list[Box]:
    return plausible(fuse(passes), math.sqrt(_area_px(image)), whole=whole)


def _weight_by_size(box: Box, side_px: float) -> float:
    """Returns a pass's weight for a box. `side_px` is the side of a square as large as the picture was in that pass."""
    preference = EGG_SIZE if kind_of(box.label) == "egg" else BIRD_SIZE
    size_px = max(side_of(box.box) * side_px, 1)
    deviations = math.log(size_px / preference.best_px) / preference.log_deviation
    return math.exp(-(deviations**2) / 2)


def _weight_in_close_up(close_up: CloseUp, box: Box) -> float:
    """Returns a close-up's weight for a box. It is zero for a bird, of whom a close-up shows too little."""
    if kind_of(box.label) != "egg" or not close_up.shows(box.box):
        return 0
    return _weight_by_size(box, close_up.side_px / side_of(close_up.region))


def _share_of_weights(passes: list[DetectionPass], share: float, box: Box) -> float:
    return share * sum(detection_pass.weight(box) for detection_pass in passes)
