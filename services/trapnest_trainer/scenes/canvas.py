"""A canvas that remembers what covers what, so that each box is drawn around what can still be seen.

Until `illuminate` is called it is a G-buffer: each pixel has an unlit colour, a height and an angle to the light.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.examples import SURE_SHARE, Example, Floats, Random
from trapnest_trainer.scenes import shading
from trapnest_trainer.scenes.paint import Light, Sprite, lit

MIN_SEEN = 0.05  # of a thing that others cover; less is background
SURE_OVAL = 0.14  # people count an egg in a heap from this much of it
SURE_PX = 24

Slices = tuple[slice, slice]


class Relief(NamedTuple):
    """An unlit sprite that has a shape."""

    sprite: Sprite
    height_px: Floats
    facing: Floats
    """The cosine of its surface's angle to the light."""
    shine: Floats


@dataclass
class _Thing:
    kind: int
    area_px: float
    oval: bool = False
    given_box: Floats | None = None


class Canvas:
    def __init__(self, backdrop: Example, light: Light) -> None:
        self.light = light
        self.colour: Floats = backdrop.image.astype(np.float32)
        self.shape = self.colour.shape[:2]
        self.ground_px = np.zeros(self.shape, np.float32)
        """The height of the litter, which hides what has sunk into it."""
        self._height_px = np.full(self.shape, -np.inf, np.float32)
        self._facing = np.full(self.shape, shading.GROUND_FACING, np.float32)
        self._shine = np.zeros(self.shape, np.float32)
        self._owners = np.zeros(self.shape, np.uint8)  # 0 is nothing, and n is the nth thing
        self._things: list[_Thing] = []
        self._doubtful = backdrop.doubtful.tolist()
        for index in np.argsort(-backdrop.box_sizes)[:150]:
            box = backdrop.corners[index]
            left, top, right, bottom = box.astype(int)
            self._things.append(_Thing(backdrop.kinds[index], (right - left) * (bottom - top), given_box=box))
            self._owners[top:bottom, left:right] = len(self._things)

    def overlap(self, shape: tuple[int, ...], centre: Floats) -> tuple[Slices, Slices] | None:
        """Where a patch with this centre meets the canvas: in the canvas, and in the patch."""
        top = round(centre[1] - shape[0] / 2)
        left = round(centre[0] - shape[1] / 2)
        y0, y1 = max(top, 0), min(top + shape[0], self.shape[0])
        x0, x1 = max(left, 0), min(left + shape[1], self.shape[1])
        if y1 <= y0 or x1 <= x0:
            return None
        return np.s_[y0:y1, x0:x1], np.s_[y0 - top : y1 - top, x0 - left : x1 - left]

    def colour_near(self, place: Floats) -> Floats:
        return np.asarray(cv2.getRectSubPix(self.colour, (48, 48), tuple(place)).mean((0, 1)))

    def paste(self, sprite: Sprite, centre: Floats, kind: int | None = None) -> None:
        """Lays a flat sprite over all that is there."""
        if overlap := self.overlap(sprite.alpha.shape, centre):
            there, part = overlap
            thing = None if kind is None else _Thing(kind, float(sprite.alpha.sum()))
            self._cover(there, sprite.colour[part], sprite.alpha[part], thing)

    def embed(self, relief: Relief, centre: Floats, kind: int | None = None) -> None:
        """Lays an egg or a stone over all that is there, except the litter that stands higher."""
        if (overlap := self.overlap(relief.height_px.shape, centre)) is None:
            return
        there, part = overlap
        above_litter = (relief.height_px[part] - self.ground_px[there] + 0.5).clip(0, 1)
        alpha = (relief.sprite.alpha[part] * above_litter).astype(np.float32)
        thing = None if kind is None else _Thing(kind, float(relief.sprite.alpha.sum()), oval=True)
        self._cover(there, relief.sprite.colour[part], alpha, thing)
        self._facing[there] += alpha * (relief.facing[part] - self._facing[there])
        self._shine[there] += alpha * relief.shine[part]
        self._height_px[there][alpha > 0.5] = relief.height_px[part][alpha > 0.5]

    def shadow(self, alpha: Floats, centre: Floats, softness_px: float, depth: float) -> None:
        reach = int(softness_px) + 1
        padded = cv2.copyMakeBorder(alpha, *(2 * reach,) * 4, cv2.BORDER_CONSTANT)
        soft = cv2.blur(cv2.blur(padded, (reach | 1,) * 2), (reach | 1,) * 2)
        if overlap := self.overlap(soft.shape, centre):
            there, part = overlap
            self.colour[there] = lit(self.colour[there], 1 - depth * soft[part])

    def illuminate(self, egg_px: float, random: Random) -> None:
        """Shades all that has been laid so far. What is pasted afterwards brings its own shading."""
        height_px = np.maximum(self._height_px, self.ground_px)
        brightness, sunlit = shading.shade(height_px, self._facing, self.light, egg_px, random)
        self.colour = lit(self.colour, brightness) + (self._shine * sunlit)[..., None]

    def finish(self) -> Example:
        sure: list[tuple[float, ...]] = []
        doubtful = list(self._doubtful)
        for number, thing in enumerate(self._things, 1):
            seen = (self._owners == number).view(np.uint8)
            seen_px = cv2.countNonZero(seen)
            if seen_px <= MIN_SEEN * thing.area_px:
                continue
            corners = _box_around(seen, thing.oval) if thing.given_box is None else thing.given_box
            sure_share = SURE_OVAL if thing.oval else SURE_SHARE
            is_plain = seen_px >= max(sure_share * thing.area_px, SURE_PX)
            (sure if is_plain else doubtful).append((*corners, thing.kind))
        boxes = np.array(sure, float).reshape(-1, 5)
        image = self.colour.clip(0, 255).astype(np.uint8)
        return Example(image, boxes[:, :4], boxes[:, 4].astype(np.int64), np.array(doubtful, float).reshape(-1, 5))

    def _cover(self, there: Slices, colour: Floats, alpha: Floats, thing: _Thing | None) -> None:
        self.colour[there] = cv2.blendLinear(colour.astype(np.float32), self.colour[there], alpha, 1 - alpha)
        self._shine[there] *= 1 - alpha
        if thing:
            self._things.append(thing)
        self._owners[there][alpha > 0.5] = len(self._things) if thing else 0


def _box_around(mask: Floats, oval: bool) -> tuple[float, ...]:
    """An oval's box comes from its moments. That is exact when it is whole, and keeps the box of a crescent that
    shows behind another egg on the crescent, not on the egg in front."""
    left, top, width, height = cv2.boundingRect(mask)
    if not oval:
        return left, top, left + width, top + height
    places = np.argwhere(mask[top : top + height, left : left + width])[:, ::-1] + (left + 0.5, top + 0.5)
    middle = places.mean(0)
    reach = 2 * np.sqrt(places.var(0) + 1 / 12)
    return *(middle - reach), *(middle + reach)
