"""What is known of eggs and birds, applied to the strong network's fused boxes before their scores are calibrated."""

from collections.abc import Sequence

from trapnest.geometry import overlap, shared_area, side_of
from trapnest.labels import kind_of
from trapnest.messages import Box

SMALLEST_EGG_PX = 8  # in the picture's own pixels; enlarged far enough, any speck is an egg
EGG_SHARES = (1 / 48, 1 / 2)  # the least and the most of a crop's side
PLAIN = 0.7  # raw; an egg in full view scores more
LEANING = 0.02  # the IoU of two eggs that touch
CRUMB = 0.3  # of the size of the plainest egg
MOSTLY = {"bird": 0.75, "egg": 0.45}  # a box that shares this much of its area with a surer one may be the same thing


def plausible(boxes: Sequence[Box], side_px: float, *, whole: bool) -> list[Box]:
    """Takes boxes with the best first, from a picture with the area of a square of `side_px`."""
    least, most = (0, 1) if whole else EGG_SHARES
    least = max(least, SMALLEST_EGG_PX / side_px)
    kept: list[Box] = []
    for box in boxes:
        has_a_likely_size = kind_of(box.label) != "egg" or least <= side_of(box.box) <= most
        if has_a_likely_size and not any(_is_part(box, surer) for surer in kept):
            kept.append(box)
    plain_eggs = [box for box in kept if kind_of(box.label) == "egg" and box.score >= PLAIN]
    return [box for box in kept if not _is_a_crumb(box, plain_eggs)]


def leans_on(egg: Box, other: Box) -> bool:
    return overlap(egg.box, other.box) > LEANING


def _is_part(box: Box, surer: Box) -> bool:
    """The network may box a bird's head as well as the bird, and both ends of a sliver."""
    kind = kind_of(box.label)
    if kind is None or box.label != surer.label:
        return False
    smaller = min(side_of(box.box), side_of(surer.box)) ** 2
    shared = shared_area(box.box, surer.box)
    if kind == "egg" and surer.score >= PLAIN:  # the box of a sliver lies partly on the egg in front of it
        return shared > MOSTLY["bird"] * smaller and box.score < PLAIN
    return shared > MOSTLY[kind] * smaller


def _is_a_crumb(box: Box, plain_eggs: list[Box]) -> bool:
    """Whether it is far smaller than the eggs in full view, and no sliver behind one of them."""
    if kind_of(box.label) != "egg" or not plain_eggs or any(leans_on(box, egg) for egg in plain_eggs if egg != box):
        return False
    return side_of(box.box) < CRUMB * side_of(plain_eggs[0].box)
