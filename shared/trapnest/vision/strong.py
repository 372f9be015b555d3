"""Detects with a strong network, in several passes whose boxes are fused.

The first pass is an overview. A large picture gets a second, in more detail. Eggs are then counted in close-ups, and
heaps and any that stay in doubt are looked at once more, closer still. A pass counts the more on a thing, the nearer
that thing was to the size at which the network sees it best.
"""

import base64
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trapnest.errors import InputError
from trapnest.geometry import side_of
from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.close_ups import CloseUp, close_ups_of
from trapnest.vision.detector import Detector, Format, SinglePass
from trapnest.vision.encoder import EncodedGraph
from trapnest.vision.fusion import Pass, fuse
from trapnest.vision.native import STRONG_KEY, NativeFormat, Placement, as_tensor
from trapnest.vision.plausibility import leans_on, plausible
from trapnest.vision.runtime import Graph

FAINTEST = 0.05  # raw; a weaker box does not move the mean of a few passes
WORTH_A_CLOSE_UP = 0.25  # raw
IN_DOUBT = (0.15, 0.8)  # calibrated
FIRST_EGG_PX, SECOND_EGG_PX = 52, 80  # in the two rounds of close-ups; the sliver of an egg needs the second
MOST_CLOSE_UPS = {False: 2, True: 6}  # in each round, for a nest's crop and for a whole picture
BEST_EGG_PX, BEST_BIRD_PX = 56, 160
EGG_TOLERANCE, BIRD_TOLERANCE = 0.5, 0.8  # standard deviations of the size's logarithm


class _AtOwnSize:
    """The format for close-ups, which are cut at the size that they need."""

    def __init__(self, form: NativeFormat) -> None:
        self.classes = form.classes
        self.decode = form.decode

    def prepare(self, image: Image, whole: bool) -> tuple[NDArray[np.float32], Placement]:
        return as_tensor(image), Placement(image.shape[1], image.shape[0])


class StrongDetector:
    def __init__(self, graph: Graph, form: NativeFormat, quick: Detector) -> None:
        self._form = form
        self._quick = quick
        raw = form.uncalibrated()
        self._network = SinglePass(graph, raw)
        self._close_up_network = SinglePass(graph, _AtOwnSize(raw))

    @classmethod
    def inside(cls, quick: Graph, quick_form: Format) -> Self | None:
        """The strong network that a model file holds beside its quick one, if it holds any."""
        if STRONG_KEY not in quick.metadata or not isinstance(quick_form, NativeFormat):
            return None
        try:
            content = base64.b64decode(quick.metadata.pop(STRONG_KEY))
        except ValueError:
            raise InputError(f"{quick.source} is damaged. Copy it again") from None
        graph = EncodedGraph(content, quick.source, quick.threads)
        form = NativeFormat.from_metadata(graph.metadata, quick.source)
        # Steep scores are nearly all 0 or 1, and their mean would be a vote.
        gentle = SinglePass(quick, quick_form.model_copy(update={"steepness": 1}))
        return cls(graph, form, gentle) if form else None

    def detect(self, images: Sequence[Image], floor: float, *, whole: bool) -> list[list[Box]]:
        passes = self._overviews(images, whole)
        self._add_close_ups(images, passes, whole, again=False)
        self._add_close_ups(images, passes, whole, again=True)
        found = []
        for image, each in zip(images, passes, strict=True):
            boxes = map(self._form.calibrate, _fused(each, image, whole))
            found.append(sorted((box for box in boxes if box.score >= floor), key=lambda box: -box.score))
        return found

    def _overviews(self, images: Sequence[Image], whole: bool) -> list[list[Pass]]:
        form = self._form
        overviews = self._network.detect(images, FAINTEST, whole=False)
        passes = [[Pass(boxes, partial(_weight_by_size, side_px=form.crop_px))] for boxes in overviews]
        if whole and form.whole_px > form.crop_px:
            large = [index for index, image in enumerate(images) if image[..., 0].size > form.whole_px * form.crop_px]
            details = self._network.detect([images[index] for index in large], FAINTEST, whole=True)
            for index, boxes in zip(large, details, strict=True):
                passes[index].append(Pass(boxes, partial(_weight_by_size, side_px=form.whole_px)))
        if form.quick_weight:
            for each, boxes in zip(passes, self._quick.detect(images, FAINTEST, whole=whole), strict=True):
                each.append(Pass(boxes, _share_of(list(each), form.quick_weight)))
        return passes

    def _add_close_ups(self, images: Sequence[Image], passes: list[list[Pass]], whole: bool, *, again: bool) -> None:
        wanted = [
            (index, close_up)
            for index, image in enumerate(images)
            for close_up in self._close_ups(image, passes[index], whole, again)[: MOST_CLOSE_UPS[whole]]
        ]
        squares = [close_up.cut(images[index]) for index, close_up in wanted]
        answers = self._close_up_network.detect(squares, FAINTEST, whole=False)
        for (index, close_up), boxes in zip(wanted, answers, strict=True):
            passes[index].append(Pass([close_up.place(box) for box in boxes], partial(_weight_in, close_up)))

    def _close_ups(self, image: Image, passes: list[Pass], whole: bool, again: bool) -> list[CloseUp]:
        if "egg" not in map(kind_of, self._form.classes):
            return []
        boxes = _fused(passes, image, whole)
        eggs = [box for box in boxes if kind_of(box.label) == "egg" and box.score >= WORTH_A_CLOSE_UP]
        size = image.shape[1], image.shape[0]
        if not again:
            return close_ups_of(eggs, size, FIRST_EGG_PX, mirrored=True)
        hard = [egg for egg in eggs if IN_DOUBT[0] < self._form.calibrate(egg).score < IN_DOUBT[1]]
        hard += [egg for egg, other in combinations(eggs, 2) if leans_on(egg, other)]
        closer = close_ups_of(eggs, size, SECOND_EGG_PX, mirrored=False)
        return [close_up for close_up in closer if any(close_up.shows(egg.box) for egg in hard)]


def _fused(passes: list[Pass], image: Image, whole: bool) -> list[Box]:
    return plausible(fuse(passes), math.sqrt(image[..., 0].size), whole=whole)


def _weight_by_size(box: Box, side_px: float) -> float:
    """`side_px` is the side of a square as large as the whole picture was in this pass."""
    is_egg = kind_of(box.label) == "egg"
    best_px, tolerance = (BEST_EGG_PX, EGG_TOLERANCE) if is_egg else (BEST_BIRD_PX, BIRD_TOLERANCE)
    size_px = max(side_of(box.box) * side_px, 1)
    return math.exp(-((math.log(size_px / best_px) / tolerance) ** 2) / 2)


def _weight_in(close_up: CloseUp, box: Box) -> float:
    """A close-up shows too little of a bird to speak of her."""
    if kind_of(box.label) != "egg" or not close_up.shows(box.box):
        return 0
    return _weight_by_size(box, close_up.side_px / side_of(close_up.region))


def _share_of(passes: list[Pass], share: float) -> Callable[[Box], float]:
    return lambda box: share * sum(each.weight(box) for each in passes)
