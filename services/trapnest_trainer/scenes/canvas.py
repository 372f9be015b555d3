"""Composites a scene and tracks occlusion, so that each box is drawn around what can still be seen.

Until `illuminate` is called the canvas is a G-buffer: a pixel has an unlit colour, a height and an angle to the lamp.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.data.sample import POSITIVE_SHARE, TrainingSample
from trapnest_trainer.randomness import Rng
from trapnest_trainer.scenes import lighting
from trapnest_trainer.scenes.colours import modulate
from trapnest_trainer.scenes.lighting import DirectionalLight
from trapnest_trainer.scenes.sprites import RgbaSprite

BACKGROUND_SHARE = 0.05  # an object of which no more than this shows gets no box at all
EGG_POSITIVE_SHARE = 0.14  # people count an egg in a heap from this much of it
MIN_POSITIVE_AREA_PX = 24
MAX_BACKDROP_BOXES = 150  # instance ids are bytes, and the drawn objects need some
LOCAL_COLOUR_PX = 48  # the side of the patch that `colour_near` averages

Slices = tuple[slice, slice]


class ReliefSprite(NamedTuple):
    """An unlit sprite with a height for each pixel."""

    sprite: RgbaSprite
    height_px: Array
    diffuse: Array
    """The cosine of its surface's angle to the lamp."""
    specular: Array
    """Its highlights, in grey levels."""


@dataclass
class _SceneObject:
    """Something in the scene that may get a box."""

    class_id: int
    full_area_px: float
    is_egg: bool = False
    given_box: Array | None = None
    """Its label, if it is part of a real backdrop."""


class SceneCanvas:
    """A scene under construction, with an instance mask that says which object each pixel shows."""

    def __init__(self, backdrop: TrainingSample, light: DirectionalLight) -> None:
        self.light = light
        self.colour: Array = backdrop.image.astype(np.float32)
        self.shape = self.colour.shape[:2]
        self.litter_height_px = np.zeros(self.shape, np.float32)
        """The litter hides whatever has sunk below this."""
        self._height_px = np.full(self.shape, -np.inf, np.float32)
        self._diffuse = np.full(self.shape, lighting.GROUND_DIFFUSE, np.float32)
        self._specular = np.zeros(self.shape, np.float32)
        self._instance_ids = np.zeros(self.shape, np.uint8)  # 0 is nothing, and n is the nth object
        self._objects: list[_SceneObject] = []
        self._ignored = backdrop.ignored.tolist()
        largest_first = np.argsort(-backdrop.box_sizes)
        for index in largest_first[:MAX_BACKDROP_BOXES]:
            self._add_given_box(backdrop.corners[index], backdrop.class_ids[index])

    @property
    def centre(self) -> Array:
        return np.multiply(self.shape[::-1], 0.5)

    def colour_near(self, position: Array) -> Array:
        patch = cv2.getRectSubPix(self.colour, (LOCAL_COLOUR_PX, LOCAL_COLOUR_PX), tuple(position))
        return np.asarray(patch.mean((0, 1)))

    def paste(self, sprite: RgbaSprite, centre: Array, class_id: int | None = None) -> None:
        """Lays a flat sprite over all that is there. With a class, it gets a box."""
        intersection = self._intersect(sprite.alpha.shape, centre)
        if intersection is None:
            return
        target, source = intersection
        scene_object = None
        if class_id is not None:
            scene_object = _SceneObject(class_id, float(sprite.alpha.sum()))
        self._composite(target, sprite.colour[source], sprite.alpha[source], scene_object)

    def embed(self, relief: ReliefSprite, centre: Array, class_id: int | None = None) -> None:
        """Lays an egg or a stone over all that is there, except the litter that stands higher."""
        intersection = self._intersect(relief.height_px.shape, centre)
        if intersection is None:
            return
        target, source = intersection
        above_litter = (relief.height_px[source] - self.litter_height_px[target] + 0.5).clip(0, 1)
        alpha = (relief.sprite.alpha[source] * above_litter).astype(np.float32)
        scene_object = None
        if class_id is not None:
            scene_object = _SceneObject(class_id, float(relief.sprite.alpha.sum()), is_egg=True)
        self._composite(target, relief.sprite.colour[source], alpha, scene_object)
        self._diffuse[target] += alpha * (relief.diffuse[source] - self._diffuse[target])
        self._specular[target] += alpha * relief.specular[source]
        is_opaque = alpha > 0.5
        self._height_px[target][is_opaque] = relief.height_px[source][is_opaque]

    def drop_shadow(self, alpha: Array, centre: Array, softness_px: float, darkness: float) -> None:
        """Darkens the canvas under a blurred copy of the shape."""
        blur_px = int(softness_px) + 1
        border_px = 2 * blur_px
        padded = cv2.copyMakeBorder(alpha, border_px, border_px, border_px, border_px, cv2.BORDER_CONSTANT)
        kernel = (blur_px | 1, blur_px | 1)
        soft = cv2.blur(cv2.blur(padded, kernel), kernel)
        if intersection := self._intersect(soft.shape, centre):
            target, source = intersection
            self.colour[target] = modulate(self.colour[target], 1 - darkness * soft[source])

    def illuminate(self, egg_px: float, rng: Rng) -> None:
        """Shades all that has been laid so far. What is pasted afterwards brings its own shading."""
        height_px = np.maximum(self._height_px, self.litter_height_px)
        brightness, unshadowed = lighting.shade(height_px, self._diffuse, self.light, egg_px, rng)
        highlights = self._specular * unshadowed
        self.colour = modulate(self.colour, brightness) + highlights[..., None]

    def to_sample(self) -> TrainingSample:
        """Returns the finished scene. An object that is mostly hidden is ignored, or has no box at all."""
        positives: list[tuple[float, ...]] = []
        ignored = list(self._ignored)
        for instance_id, scene_object in enumerate(self._objects, 1):
            mask = (self._instance_ids == instance_id).view(np.uint8)
            visible_px = cv2.countNonZero(mask)
            if visible_px <= BACKGROUND_SHARE * scene_object.full_area_px:
                continue
            row = (*_visible_box(scene_object, mask), scene_object.class_id)
            if _is_positive(scene_object, visible_px):
                positives.append(row)
            else:
                ignored.append(row)
        boxes = np.array(positives, float).reshape(-1, 5)
        image = self.colour.clip(0, 255).astype(np.uint8)
        return TrainingSample(
            image, boxes[:, :4], boxes[:, 4].astype(np.int64), np.array(ignored, float).reshape(-1, 5)
        )

    def _add_given_box(self, box: Array, class_id: int) -> None:
        left, top, right, bottom = box.astype(int)
        self._objects.append(_SceneObject(class_id, (right - left) * (bottom - top), given_box=box))
        self._instance_ids[top:bottom, left:right] = len(self._objects)

    def _intersect(self, shape: tuple[int, ...], centre: Array) -> tuple[Slices, Slices] | None:
        """Returns where a patch with this centre meets the canvas: in the canvas, and in the patch."""
        patch_top = round(centre[1] - shape[0] / 2)
        patch_left = round(centre[0] - shape[1] / 2)
        top = max(patch_top, 0)
        left = max(patch_left, 0)
        bottom = min(patch_top + shape[0], self.shape[0])
        right = min(patch_left + shape[1], self.shape[1])
        if bottom <= top or right <= left:
            return None
        in_patch = np.s_[top - patch_top : bottom - patch_top, left - patch_left : right - patch_left]
        return np.s_[top:bottom, left:right], in_patch

    def _composite(self, target: Slices, colour: Array, alpha: Array, scene_object: _SceneObject | None) -> None:
        self.colour[target] = cv2.blendLinear(colour.astype(np.float32), self.colour[target], alpha, 1 - alpha)
        self._specular[target] *= 1 - alpha
        instance_id = 0
        if scene_object:
            self._objects.append(scene_object)
            instance_id = len(self._objects)
        self._instance_ids[target][alpha > 0.5] = instance_id


def _is_positive(scene_object: _SceneObject, visible_px: int) -> bool:
    share = EGG_POSITIVE_SHARE if scene_object.is_egg else POSITIVE_SHARE
    return visible_px >= max(share * scene_object.full_area_px, MIN_POSITIVE_AREA_PX)


def _visible_box(scene_object: _SceneObject, mask: Array) -> tuple[float, ...]:
    """Returns the box around the visible pixels.

    An egg's comes from its moments. That is exact for a whole ellipse, and it keeps the box of a crescent that shows
    behind another egg on the crescent, not on the egg in front.
    """
    if scene_object.given_box is not None:
        return tuple(scene_object.given_box)
    left, top, width, height = cv2.boundingRect(mask)
    if not scene_object.is_egg:
        return left, top, left + width, top + height
    pixel_centres = np.argwhere(mask[top : top + height, left : left + width])[:, ::-1] + (left + 0.5, top + 0.5)
    centre = pixel_centres.mean(0)
    radii = 2 * np.sqrt(pixel_centres.var(0) + 1 / 12)  # 1/12 is the variance within one pixel
    return *(centre - radii), *(centre + radii)
