"""Filters the strong network's fused boxes by what is known of eggs and birds. Scores here are raw, not calibrated."""

from collections.abc import Sequence

from trapnest.geometry import overlap, shared_area, side_of
from trapnest.labels import kind_of
from trapnest.messages import Box

MIN_EGG_PX = 8  # in the picture's own pixels; enlarged far enough, any speck is an egg
MIN_EGG_SHARE = 1 / 48  # of the side of a nest's crop
MAX_EGG_SHARE = 1 / 2
FULL_VIEW_SCORE = 0.7  # an egg in full view scores more
TOUCHING_IOU = 0.02  # of two eggs that touch
CRUMB_SHARE = 0.3  # of the size of the best egg in full view

# A box that shares more than this of the smaller area with a stronger box may be a part of the same object.
BIRD_PART_SHARE = 0.75
EGG_PART_SHARE = 0.45
FULL_VIEW_EGG_PART_SHARE = 0.75  # higher, since the box of a sliver lies partly on the egg in front of it


def plausible(boxes: Sequence[Box], side_px: float, *, whole: bool) -> list[Box]:
    """Returns the boxes without eggs of an impossible size, parts of stronger boxes, and crumbs.

    The boxes come best first, from a picture with the area of a square of `side_px`.
    """
    min_side, max_side = _egg_side_range(side_px, whole)
    kept: list[Box] = []
    for box in boxes:
        if _is_egg(box) and not min_side <= side_of(box.box) <= max_side:
            continue
        if not any(_is_part_of(box, stronger) for stronger in kept):
            kept.append(box)
    full_view_eggs = [box for box in kept if _is_full_view_egg(box)]
    return [box for box in kept if not _is_crumb(box, full_view_eggs)]


def touches(egg: Box, other: Box) -> bool:
    return overlap(egg.box, other.box) > TOUCHING_IOU


def _is_egg(box: Box) -> bool:
    return kind_of(box.label) == "egg"


def _is_full_view_egg(box: Box) -> bool:
    return _is_egg(box) and box.score >= FULL_VIEW_SCORE


def _egg_side_range(side_px: float, whole: bool) -> tuple[float, float]:
    """Returns the least and the greatest side of an egg, as shares of the picture's."""
    min_by_pixels = MIN_EGG_PX / side_px
    if whole:
        return min_by_pixels, 1
    return max(MIN_EGG_SHARE, min_by_pixels), MAX_EGG_SHARE


def _is_part_of(box: Box, stronger: Box) -> bool:
    """Returns whether the box repeats a part of the stronger one, such as a bird's head or one end of a sliver."""
    kind = kind_of(box.label)
    if kind is None or box.label != stronger.label:
        return False
    smaller_area = min(side_of(box.box), side_of(stronger.box)) ** 2
    shared = shared_area(box.box, stronger.box)
    if kind == "bird":
        return shared > BIRD_PART_SHARE * smaller_area
    if stronger.score >= FULL_VIEW_SCORE:
        return shared > FULL_VIEW_EGG_PART_SHARE * smaller_area and box.score < FULL_VIEW_SCORE
    return shared > EGG_PART_SHARE * smaller_area


def _is_crumb(box: Box, full_view_eggs: list[Box]) -> bool:
    """Returns whether an egg's box is far smaller than the eggs in full view, and is no sliver behind one of them."""
    if not _is_egg(box) or not full_view_eggs:
        return False
    may_be_sliver = any(touches(box, egg) for egg in full_view_eggs if egg != box)
    return not may_be_sliver and side_of(box.box) < CRUMB_SHARE * side_of(full_view_eggs[0].box)
