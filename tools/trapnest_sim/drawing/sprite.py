"""Paints sprites, the cut-out pictures of things that move, and alpha-composites them onto the barn."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import cos, sin
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Pixels = NDArray[Any]
Colour = NDArray[np.float64]
"""Blue, green and red, from 0 to 255."""

SUBPIXEL_BITS = 3  # OpenCV draws at fractions of a pixel when given coordinates in eighths
_MAX_GAUSSIAN_SIGMA_PX = 3  # a wider blur is approximated by a stack blur, whose cost does not grow with its width
_OVAL_POINTS = 28
_SHADOW_DARKNESS = 0.55  # the share of the light that a full shadow takes


def fixed_point(points: ArrayLike) -> Pixels:
    """Returns pixel coordinates in the form that OpenCV takes with a shift of `SUBPIXEL_BITS`."""
    return np.asarray(np.rint(np.asarray(points) * (1 << SUBPIXEL_BITS)), np.int32)


def blur(image: Pixels, sigma: float) -> Pixels:
    if sigma <= _MAX_GAUSSIAN_SIGMA_PX:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    kernel_px = 2 * round(2.4 * sigma) + 1
    return cv2.stackBlur(image, (kernel_px, kernel_px))


def value_noise(rng: np.random.Generator, shape: tuple[int, ...], across: float, down: float) -> Pixels:
    """Returns smooth noise around zero, with patches of about the given size in pixels."""
    height, width = shape[:2]
    rows = int(height / max(down, 1)) + 2
    columns = int(width / max(across, 1)) + 2
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def to_infrared(image: Pixels) -> Pixels:
    """Returns the picture in brightened greys. Straw, wood and dark feathers reflect more infrared than light."""
    grey = image[..., :3].astype(np.float32) @ np.array([0.15, 0.35, 0.5], np.float32) / 255
    return cv2.cvtColor((255 * grey**0.8).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def oval(middle: Sequence[float] | Pixels, length: float, width: float, angle: float = 0, taper: float = 0) -> Pixels:
    """Returns an ellipse's outline. With a taper, it narrows toward its front as an egg or a feather does."""
    x, y = middle
    around = np.linspace(0, 2 * np.pi, _OVAL_POINTS, endpoint=False)
    along = np.cos(around) * length / 2
    aside = np.sin(around) * width / 2 * (1 - taper * np.cos(around))
    xs = x + along * cos(angle) - aside * sin(angle)
    ys = y + along * sin(angle) + aside * cos(angle)
    return np.stack([xs, ys], 1)


@dataclass(frozen=True, eq=False)
class Sprite:
    """A cut-out picture that faces right, with premultiplied alpha. `origin` and `outline` are in pixels."""

    colour: Pixels
    alpha: Pixels
    shadow: Pixels
    origin: tuple[float, float]
    outline: Pixels


class SpriteCanvas:
    """The surface on which a sprite is painted. Places on it are in picture heights from the sprite's origin."""

    def __init__(self, height_px: int, left: float, top: float, right: float, bottom: float) -> None:
        self._height_px = height_px
        self._origin = np.array([-left, -top]) * height_px
        shape = (round((bottom - top) * height_px), round((right - left) * height_px))
        self.colour = np.zeros((*shape, 3), np.uint8)
        self.alpha = np.zeros(shape, np.uint8)
        self._shadow_strength: Pixels | float = 1

    def fill(self, outline: Pixels, colour: Colour) -> None:
        points = [self._to_fixed_point(outline)]
        cv2.fillPoly(self.colour, points, colour.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)
        cv2.fillPoly(self.alpha, points, (255,), cv2.LINE_AA, SUBPIXEL_BITS)

    def line(self, points: Pixels, colour: Colour, width: float = 0) -> None:
        """Draws a line on what is already filled."""
        path = [self._to_fixed_point(points)]
        width_px = max(round(width * self._height_px), 1)
        cv2.polylines(self.colour, path, False, colour.tolist(), width_px, cv2.LINE_AA, SUBPIXEL_BITS)

    def shade(self, factor: Pixels) -> None:
        self.colour = np.clip(self.colour * factor[..., None], 0, 255).astype(np.uint8)

    def round_off(self, radius: float, rim: float) -> None:
        """Shades the shape as a rounded thing lit from above, down to `rim` of its brightness at the edge."""
        radius_px = radius * self._height_px
        inward = cv2.distanceTransform(self._solid_mask(), cv2.DIST_L2, 5) / radius_px
        facing_up = np.sqrt(1 - (1 - np.minimum(inward, 1)) ** 2)
        self.shade(rim + (1 - rim) * blur(facing_up, max(radius_px / 8, 0.6)))

    def fade_from(self, point: tuple[float, float], distance: float) -> None:
        """Lets what lies beneath show through near a point, as where a neck grows from a body."""
        y, x = np.indices(self.alpha.shape, np.float32)
        from_x, from_y = self._origin + np.multiply(point, self._height_px)
        away = np.hypot(x - from_x, y - from_y) / (distance * self._height_px)
        opacity = np.minimum(away, 1) ** 3
        self._shadow_strength = np.minimum(away / 2, 1) ** 4
        self.shade(opacity)
        self.alpha = (self.alpha * opacity).astype(np.uint8)

    def to_sprite(self, shadow_softness: float, infrared: bool) -> Sprite:
        """Returns what has been painted, softened as by a lens."""
        contours, _ = cv2.findContours(self._solid_mask(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outline = max(contours, key=len)[:, 0].astype(np.float64)
        colour = self.colour
        if infrared:
            colour = np.minimum(to_infrared(colour), self.alpha[..., None])
        lens_px = max(self._height_px / 1100, 0.4)
        shadow = (self.alpha * self._shadow_strength).astype(np.uint8)
        return Sprite(
            colour=blur(colour, lens_px),
            alpha=blur(self.alpha, lens_px),
            shadow=blur(shadow, shadow_softness * self._height_px),
            origin=(self._origin[0], self._origin[1]),
            outline=outline,
        )

    def _to_fixed_point(self, points: Pixels) -> Pixels:
        return fixed_point(points * self._height_px + self._origin)

    def _solid_mask(self) -> Pixels:
        return (self.alpha > 127).astype(np.uint8)


class PlacedSprite(NamedTuple):
    """A sprite at a place in the picture, in pixels."""

    sprite: Sprite
    x: float
    y: float
    angle: float
    lift: float = 0
    """How far its shadow falls from it."""
    girth: float = 1
    """How much it is stretched sideways."""

    def matrix(self) -> Pixels:
        """Returns the affine transform from the sprite's pixels to the picture's."""
        rotation = np.array([[cos(self.angle), -sin(self.angle)], [sin(self.angle), cos(self.angle)]])
        linear = rotation * [1, self.girth]
        translation = np.array([self.x, self.y]) - linear @ self.sprite.origin
        return np.column_stack([linear, translation])

    def outline(self) -> Pixels:
        matrix = self.matrix()
        return np.asarray(self.sprite.outline @ matrix[:, :2].T + matrix[:, 2])


class RenderedSprite:
    """A placed sprite, warped and lit once, so that drawing it again costs two passes over its own pixels."""

    def __init__(self, placed: PlacedSprite, light: Pixels, shadow_direction: tuple[float, float]) -> None:
        outline = placed.outline()
        picture_size = light.shape[1::-1]
        margin = placed.lift + 0.03 * light.shape[0]  # room for the shadow and its blur
        left, top = np.clip(outline.min(0) - margin, 0, picture_size).astype(int)
        right, bottom = np.clip(outline.max(0) + margin, 0, picture_size).astype(int)
        self._window = np.s_[top:bottom, left:right]
        self._in_view = right > left and bottom > top
        if not self._in_view:
            return

        size = (right - left, bottom - top)
        matrix = placed.matrix()
        matrix[:, 2] -= left, top
        unlit = cv2.warpAffine(placed.sprite.colour, matrix, size)
        self._colour = cv2.multiply(unlit, light[self._window], scale=1 / 255)
        uncovered = cv2.bitwise_not(cv2.warpAffine(placed.sprite.alpha, matrix, size))

        matrix[:, 2] += np.multiply(shadow_direction, placed.lift)
        shadow = cv2.warpAffine(placed.sprite.shadow, matrix, size)
        unshadowed = cv2.convertScaleAbs(shadow, alpha=-_SHADOW_DARKNESS, beta=255)
        self._background_weight = cv2.cvtColor(cv2.multiply(uncovered, unshadowed, scale=1 / 255), cv2.COLOR_GRAY2BGR)

    def draw_on(self, frame: Pixels) -> None:
        if self._in_view:
            background = cv2.multiply(frame[self._window], self._background_weight, scale=1 / 255)
            frame[self._window] = cv2.add(background, self._colour)
