"""Square close-ups of the eggs in a picture, at the size at which the strong network counts them best."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect, centre, within
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.native import STRIDE_PX, resize

LEAST_SIDE_PX, MOST_SIDE_PX = 224, 416  # for the network; a smaller close-up loses the nest around an egg
MOST_EGGS_ACROSS = 7.0  # with more, the sliver of an egg in a heap is lost
MARGIN_EGGS = 0.7  # around a clutch, for the eggs that the first pass missed
RIM_EGGS = 0.4  # an egg whose centre is this near the edge is cut by it
LEAST_SIZE_SHARE = 0.4  # of a group's first egg; anything smaller needs a close-up of its own


class CloseUp(NamedTuple):
    region: Rect
    """In fractions of the picture, beyond which it may reach."""
    rim: float
    """The share of each side in which eggs are cut."""
    mirrored: bool
    side_px: int
    """The size that it is given for the network."""

    def cut(self, image: Image) -> Image:
        height, width = image.shape[:2]
        left, top, right, bottom = np.round(np.multiply(self.region, (width, height, width, height))).astype(int)
        inside = image[max(top, 0) : bottom, max(left, 0) : right]
        scale = self.side_px / max(right - left, bottom - top)
        x, y = (min(round(max(-edge, 0) * scale), self.side_px - 1) for edge in (left, top))
        across = int(np.clip(round(inside.shape[1] * scale), 1, self.side_px - x))
        down = int(np.clip(round(inside.shape[0] * scale), 1, self.side_px - y))
        scaled = resize(inside, across, down)
        square = np.full((self.side_px, self.side_px, 3), cv2.mean(scaled)[:3], np.uint8)
        square[y : y + down, x : x + across] = scaled
        return np.ascontiguousarray(square[:, ::-1]) if self.mirrored else square

    def place(self, box: Box) -> Box:
        """Turns a box in the close-up into one in the picture."""
        left, top, right, bottom = box.box
        if self.mirrored:
            left, right = 1 - right, 1 - left
        left, top, right, bottom = np.clip(within(self.region, (left, top, right, bottom)), 0, 1).tolist()
        return Box(label=box.label, score=box.score, box=(left, top, right, bottom))

    def shows(self, box: Rect) -> bool:
        left, top, right, bottom = within(self.region, (self.rim, self.rim, 1 - self.rim, 1 - self.rim))
        x, y = centre(box)
        return left <= x <= right and top <= y <= bottom


def close_ups_of(eggs: Sequence[Box], size: tuple[int, int], shown_egg_px: float, *, mirrored: bool) -> list[CloseUp]:
    """Returns a close-up for each group of these eggs, that of the first egg first.

    `size` is the picture's in pixels, and `shown_egg_px` is how large an egg should be for the network.
    """
    corners = np.array([egg.box for egg in eggs]).reshape(-1, 4) * np.tile(size, 2)
    close_ups = []
    while len(corners):
        egg_px = float(np.sqrt((corners[0, 2:] - corners[0, :2]).prod()))
        group = _group_around_the_first(corners, egg_px)
        low, high = corners[group, :2].min(0), corners[group, 2:].max(0)
        side_px = max((high - low).max() + 2 * MARGIN_EGGS * egg_px, LEAST_SIDE_PX * egg_px / shown_egg_px, 16)
        shown_px = np.clip(side_px * shown_egg_px / max(egg_px, 1), LEAST_SIDE_PX, MOST_SIDE_PX)
        corner = _within_reach((low + high - side_px) / 2, side_px, size, RIM_EGGS * egg_px)
        left, top, right, bottom = (np.concatenate([corner, corner + side_px]) / np.tile(size, 2)).tolist()
        close_ups.append(
            CloseUp(
                (left, top, right, bottom),
                RIM_EGGS * egg_px / side_px,
                mirrored,
                round(shown_px / STRIDE_PX) * STRIDE_PX,
            )
        )
        corners = np.delete(corners, group, 0)
    return close_ups


def _within_reach(corner: NDArray[Any], side_px: float, size: tuple[int, int], rim_px: float) -> NDArray[Any]:
    """Moves a square until as little of it as can be lies outside the picture, apart from its rim."""
    spare_px = np.subtract(size, side_px)
    return np.asarray(corner.clip(np.minimum(spare_px, 0) - rim_px, np.maximum(spare_px, 0) + rim_px))


def _group_around_the_first(corners: NDArray[Any], egg_px: float) -> list[int]:
    widest_px = (MOST_EGGS_ACROSS - 2 * MARGIN_EGGS) * egg_px
    group = [0]
    for index in 1 + np.argsort(np.abs(corners[1:] - corners[0]).sum(1)):
        joined = corners[[*group, index]]
        fits = (joined[:, 2:].max(0) - joined[:, :2].min(0)).max() <= widest_px
        if fits and (corners[index, 2:] - corners[index, :2]).max() >= LEAST_SIZE_SHARE * egg_px:
            group.append(int(index))
    return group
