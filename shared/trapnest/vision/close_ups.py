"""Plans square close-ups of the eggs in a picture, at the scale at which the strong network counts them best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect, centre, within
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.native import STRIDE_PX, resize

MIN_INPUT_PX = 224  # a smaller close-up loses the nest around an egg
MAX_INPUT_PX = 416  # bounds the time of one close-up
MIN_REGION_PX = 16  # in the picture's own pixels, so that there is always something to crop
MAX_EGGS_ACROSS = 7.0  # with more, the sliver of an egg in a heap is lost
MARGIN_EGGS = 0.7  # egg sizes around a clutch, for the eggs that the first pass missed
RIM_EGGS = 0.4  # egg sizes; an egg whose centre is this near the edge is cut by it
MIN_SIZE_SHARE = 0.4  # of a group's first egg; anything smaller needs a close-up of its own


class CloseUp(NamedTuple):
    """A square region of a picture, and how it is shown to the network."""

    region: Rect
    """In fractions of the picture. It may reach beyond the picture's edges."""
    rim: float
    """The share of each side in which eggs are cut off."""
    mirrored: bool
    side_px: int
    """The side of the network's input."""

    def crop(self, image: Image) -> Image:
        """Returns the network's input. What lies beyond the picture is filled with the mean colour."""
        height, width = image.shape[:2]
        region_px = np.multiply(self.region, (width, height, width, height))
        left, top, right, bottom = np.round(region_px).astype(int)
        inside = image[max(top, 0) : bottom, max(left, 0) : right]
        scale = self.side_px / max(right - left, bottom - top)
        x, scaled_width = self._span(left, inside.shape[1], scale)
        y, scaled_height = self._span(top, inside.shape[0], scale)
        scaled = resize(inside, scaled_width, scaled_height)
        square = np.full((self.side_px, self.side_px, 3), cv2.mean(scaled)[:3], np.uint8)
        square[y : y + scaled_height, x : x + scaled_width] = scaled
        if self.mirrored:
            return np.ascontiguousarray(square[:, ::-1])
        return square

    def to_picture(self, box: Box) -> Box:
        """Converts a box from fractions of the close-up to fractions of the picture."""
        left, top, right, bottom = box.box
        rect = box.box
        if self.mirrored:
            rect = (1 - right, top, 1 - left, bottom)
        left, top, right, bottom = np.clip(within(self.region, rect), 0, 1).tolist()
        return Box(label=box.label, score=box.score, box=(left, top, right, bottom))

    def shows(self, box: Rect) -> bool:
        """Returns whether the box's centre lies inside the rim."""
        left, top, right, bottom = within(self.region, (self.rim, self.rim, 1 - self.rim, 1 - self.rim))
        x, y = centre(box)
        return left <= x <= right and top <= y <= bottom

    def _span(self, region_start_px: int, length_px: int, scale: float) -> tuple[int, int]:
        """Returns the offset and the length of the picture's part within the input, along one axis."""
        overhang_px = max(-region_start_px, 0)
        offset = min(round(overhang_px * scale), self.side_px - 1)
        length = int(np.clip(round(length_px * scale), 1, self.side_px - offset))
        return offset, length


def close_ups_of(eggs: Sequence[Box], size: tuple[int, int], target_egg_px: float, *, mirrored: bool) -> list[CloseUp]:
    """Returns a close-up for each group of these eggs, that of the first egg first.

    `size` is the picture's in pixels, and `target_egg_px` is how large an egg should be in the network's input.
    """
    corners = np.array([egg.box for egg in eggs]).reshape(-1, 4) * np.tile(size, 2)
    close_ups = []
    while len(corners):
        first_sides = corners[0, 2:] - corners[0, :2]
        egg_px = float(np.sqrt(first_sides.prod()))
        group = _group_around_first(corners, egg_px)
        close_ups.append(_close_up_around(corners[group], egg_px, size, target_egg_px, mirrored))
        corners = np.delete(corners, group, 0)
    return close_ups


def _close_up_around(
    corners: NDArray[Any], egg_px: float, size: tuple[int, int], target_egg_px: float, mirrored: bool
) -> CloseUp:
    low = corners[:, :2].min(0)
    high = corners[:, 2:].max(0)
    with_margin_px = (high - low).max() + 2 * MARGIN_EGGS * egg_px
    filling_input_px = MIN_INPUT_PX * egg_px / target_egg_px
    region_px = max(with_margin_px, filling_input_px, MIN_REGION_PX)
    input_px = np.clip(region_px * target_egg_px / max(egg_px, 1), MIN_INPUT_PX, MAX_INPUT_PX)

    rim_px = RIM_EGGS * egg_px
    top_left = _shift_into_picture((low + high - region_px) / 2, region_px, size, rim_px)
    region = np.concatenate([top_left, top_left + region_px]) / np.tile(size, 2)
    left, top, right, bottom = region.tolist()
    side_px = round(input_px / STRIDE_PX) * STRIDE_PX
    return CloseUp((left, top, right, bottom), rim_px / region_px, mirrored, side_px)


def _shift_into_picture(top_left: NDArray[Any], side_px: float, size: tuple[int, int], rim_px: float) -> NDArray[Any]:
    """Moves a square until as little of it as possible lies outside the picture, apart from its rim."""
    spare_px = np.subtract(size, side_px)
    lowest = np.minimum(spare_px, 0) - rim_px
    highest = np.maximum(spare_px, 0) + rim_px
    return np.asarray(top_left.clip(lowest, highest))


def _group_around_first(corners: NDArray[Any], egg_px: float) -> list[int]:
    """Returns the indices of the first egg and of those, nearest first, that fit in one close-up with it."""
    widest_px = (MAX_EGGS_ACROSS - 2 * MARGIN_EGGS) * egg_px
    distances = np.abs(corners[1:] - corners[0]).sum(1)
    group = [0]
    for index in 1 + np.argsort(distances):
        joined = corners[[*group, index]]
        joined_px = (joined[:, 2:].max(0) - joined[:, :2].min(0)).max()
        own_px = (corners[index, 2:] - corners[index, :2]).max()
        if joined_px <= widest_px and own_px >= MIN_SIZE_SHARE * egg_px:
            group.append(int(index))
    return group
