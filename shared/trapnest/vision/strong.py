"""Detects with a strong network, in several passes whose boxes are fused.

The first pass is an overview. A large picture gets a second, in more detail. Eggs are then counted in close-ups, and
any that stay in doubt are looked at once more. A pass counts the more on a thing, the nearer that thing was to the size
at which the network sees it best.
"""

import base64
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

from trapnest.errors import InputError
from trapnest.geometry import shared_area
from trapnest.labels import kind_of
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.close_ups import CloseUp, close_ups_of
from trapnest.vision.detector import Detector, Format, SinglePass
from trapnest.vision.encoder import EncodedGraph
from trapnest.vision.fusion import Pass, fuse
from trapnest.vision.native import STRONG_KEY, NativeFormat
from trapnest.vision.runtime import Graph

FAINTEST = 0.05  # raw; a weaker box does not move the mean of a few passes
WORTH_A_CLOSE_UP = 0.25  # raw
IN_DOUBT = (0.15, 0.8)  # calibrated
CLOSE_UP_PX = 256
SECOND_ZOOM = 1.25
MOST_CLOSE_UPS = {False: 2, True: 6}  # in each round, for a nest's crop and for a whole picture
BEST_EGG_PX, BEST_BIRD_PX = 56, 160
EGG_TOLERANCE, BIRD_TOLERANCE = 0.5, 0.8  # standard deviations of the size's logarithm
PART_OF_A_BIRD = 0.75  # a box that lies this much within a surer one of its class is a part of the same thing


class StrongDetector:
    def __init__(self, graph: Graph, form: NativeFormat, quick: Detector) -> None:
        self._form = form
        self._quick = quick
        raw = form.uncalibrated()
        self._network = SinglePass(graph, raw)
        self._close_up_network = SinglePass(graph, raw.model_copy(update={"crop_px": CLOSE_UP_PX}))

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
        calibrated = (map(self._form.calibrate, _without_parts(fuse(each))) for each in passes)
        found = ([box for box in boxes if box.score >= floor] for boxes in calibrated)
        return [sorted(boxes, key=lambda box: -box.score) for boxes in found]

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
            for close_up in self._close_ups(image, passes[index], again)[: MOST_CLOSE_UPS[whole]]
        ]
        squares = [close_up.cut(images[index], CLOSE_UP_PX) for index, close_up in wanted]
        answers = self._close_up_network.detect(squares, FAINTEST, whole=False)
        for (index, close_up), boxes in zip(wanted, answers, strict=True):
            passes[index].append(Pass([close_up.place(box) for box in boxes], partial(_weight_in, close_up)))

    def _close_ups(self, image: Image, passes: list[Pass], again: bool) -> list[CloseUp]:
        if "egg" not in map(kind_of, self._form.classes):
            return []
        eggs = [box for box in fuse(passes) if kind_of(box.label) == "egg" and box.score >= WORTH_A_CLOSE_UP]
        size = image.shape[1], image.shape[0]
        if not again:
            return close_ups_of(eggs, size, mirrored=True)
        doubtful = [egg for egg in eggs if IN_DOUBT[0] < self._form.calibrate(egg).score < IN_DOUBT[1]]
        closer = close_ups_of(eggs, size, mirrored=False, zoom=SECOND_ZOOM)
        return [close_up for close_up in closer if any(close_up.shows(egg.box) for egg in doubtful)]


def _weight_by_size(box: Box, side_px: float) -> float:
    """`side_px` is the side of a square as large as the whole picture was in this pass."""
    is_egg = kind_of(box.label) == "egg"
    best_px, tolerance = (BEST_EGG_PX, EGG_TOLERANCE) if is_egg else (BEST_BIRD_PX, BIRD_TOLERANCE)
    size_px = max(math.sqrt(shared_area(box.box, box.box)) * side_px, 1)
    return math.exp(-((math.log(size_px / best_px) / tolerance) ** 2) / 2)


def _weight_in(close_up: CloseUp, box: Box) -> float:
    """A close-up shows too little of a bird to speak of her."""
    if kind_of(box.label) != "egg" or not close_up.shows(box.box):
        return 0
    return _weight_by_size(box, CLOSE_UP_PX / math.sqrt(shared_area(close_up.region, close_up.region)))


def _share_of(passes: list[Pass], share: float) -> Callable[[Box], float]:
    return lambda box: share * sum(each.weight(box) for each in passes)


def _without_parts(boxes: list[Box]) -> list[Box]:
    """The network answers for each range of sizes apart, so it may box a bird's head as well as the bird."""
    kept: list[Box] = []
    for box in boxes:
        if not any(_is_part(box, surer) for surer in kept):
            kept.append(box)
    return kept


def _is_part(box: Box, surer: Box) -> bool:
    if box.label != surer.label or kind_of(box.label) != "bird":
        return False
    smaller = min(shared_area(box.box, box.box), shared_area(surer.box, surer.box))
    return shared_area(box.box, surer.box) > PART_OF_A_BIRD * smaller
