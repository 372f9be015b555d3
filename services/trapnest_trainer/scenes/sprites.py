"""Defines the sprites that are pasted into scenes."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.arrays import Array, rotation_matrix

ANTIALIAS_BELOW_SCALE = 0.6  # a sprite that shrinks more is blurred first, or interpolation would skip pixels
ANTIALIAS_SIGMA_PX = 0.35  # in the shrunk sprite
MIN_VISIBLE_ALPHA = 0.05


class RgbaSprite(NamedTuple):
    """A small image with transparency, in floats."""

    colour: Array
    alpha: Array
    """From 0 to 1."""

    @property
    def mean_colour(self) -> Array:
        """The mean of its opaque pixels, plus one so that it can be divided by."""
        is_opaque = (self.alpha > 0.5).view(np.uint8)
        return np.asarray(np.add(cv2.mean(self.colour, is_opaque)[:3], 1))

    def tinted(self, gain: Array | float) -> "RgbaSprite":
        return RgbaSprite(self.colour * np.asarray(gain, np.float32), self.alpha)

    def transformed(self, length_px: float, angle: float, mirror: bool = False, squash: float = 1) -> "RgbaSprite":
        """Returns a copy whose longer side has this length, with its height times `squash`, and turned."""
        layers = np.dstack(self)
        scale = length_px / max(self.alpha.shape)
        if scale < ANTIALIAS_BELOW_SCALE:
            layers = cv2.GaussianBlur(layers, (0, 0), ANTIALIAS_SIGMA_PX / scale)
        scale_x = -scale if mirror else scale
        linear = rotation_matrix(angle) @ np.diag([scale_x, scale * squash])
        size = np.array(self.alpha.shape[::-1])
        width, height = (np.abs(linear) @ size).astype(int) + 3
        shift = np.array([width, height]) / 2 - linear @ size / 2
        layers = cv2.warpAffine(layers, np.column_stack([linear, shift]), (width, height))
        return RgbaSprite(np.ascontiguousarray(layers[..., :3]), np.ascontiguousarray(layers[..., 3]))


def trimmed_sprite(colour: Array, alpha: Array) -> RgbaSprite:
    """Returns a sprite without its transparent borders, but for one pixel."""
    left, top, width, height = cv2.boundingRect((alpha > MIN_VISIBLE_ALPHA).astype(np.uint8))
    part = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    return RgbaSprite(colour[part].astype(np.float32), alpha[part].astype(np.float32))
