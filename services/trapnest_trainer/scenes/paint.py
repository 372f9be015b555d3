"""The materials of a generated scene: sprites, lights, colours and noise."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform, turning


@dataclass(frozen=True)
class Light:
    """A lamp or window, and how much light comes from all around."""

    direction: Floats  # x right, y down, z to the camera
    ambient: float
    gloss: float

    @staticmethod
    def any(random: Random) -> "Light":
        spread = random.choice((0.1, 0.5, 0.9))  # the least is an infrared lamp beside the lens
        direction = np.array([random.normal(0, spread), random.normal(-0.6 * spread, spread), 1])
        return Light(direction / np.linalg.norm(direction), random.uniform(0.1, 0.85), log_uniform(random, 0.01, 0.45))


class Sprite(NamedTuple):
    colour: Floats  # BGR from 0 to 255
    alpha: Floats

    @property
    def mean_colour(self) -> Floats:
        """Never zero, so that it can be divided by."""
        return np.asarray(np.add(cv2.mean(self.colour, (self.alpha > 0.5).view(np.uint8))[:3], 1))

    def tinted(self, gain: Floats | float) -> "Sprite":
        return Sprite(self.colour * np.asarray(gain, np.float32), self.alpha)

    def posed(self, length_px: float, angle: float, mirror: bool = False, squash: float = 1) -> "Sprite":
        """Scaled so that its longer side has this length, and turned."""
        layers = np.dstack(self)
        scale = length_px / max(self.alpha.shape)
        if scale < 0.6:
            layers = cv2.GaussianBlur(layers, (0, 0), 0.35 / scale)
        linear = turning(angle) @ np.diag([-scale if mirror else scale, scale * squash])
        size = np.array(self.alpha.shape[::-1])
        width, height = (np.abs(linear) @ size).astype(int) + 3
        matrix = np.column_stack([linear, np.array([width, height]) / 2 - linear @ size / 2])
        layers = cv2.warpAffine(layers, matrix, (width, height))
        return Sprite(np.ascontiguousarray(layers[..., :3]), np.ascontiguousarray(layers[..., 3]))


def trimmed(colour: Floats, alpha: Floats) -> Sprite:
    left, top, width, height = cv2.boundingRect((alpha > 0.05).astype(np.uint8))
    part = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
    return Sprite(colour[part].astype(np.float32), alpha[part].astype(np.float32))


def clouds(random: Random, shape: tuple[int, ...], across_px: float, down_px: float | None = None) -> Floats:
    """Smooth noise with a spread of about one, and features of about this size."""
    cells = (int(shape[0] / (down_px or across_px)) + 2, int(shape[1] / across_px) + 2)
    return cv2.resize(random.standard_normal(cells, np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def fractal(random: Random, shape: tuple[int, ...], largest_px: float, roughness: float = 0.6) -> Floats:
    """Noise with features of every size up to this one, and a spread of about one."""
    total = np.zeros(shape[:2], np.float32)
    weight = 1.0
    size_px = max(largest_px, 1.5)
    while size_px >= 1.5:
        total += weight * clouds(random, shape, size_px)
        weight *= roughness
        size_px /= 2.3
    return np.asarray(total * (1 - roughness**2) ** 0.5)


def blurred(image: Floats, sigma_px: float) -> Floats:
    """Two box filters come close to a Gaussian blur, in a time that does not grow with its width."""
    side = int(sigma_px * 2.45) | 1
    return np.asarray(cv2.blur(cv2.blur(image, (side, side)), (side, side)))


def lit(colour: Floats, light: Floats) -> Floats:
    """A colour, or a picture, under a light that varies by place."""
    light = light.astype(np.float32, copy=False)
    if colour.ndim == 1:
        return cv2.merge([light * float(channel) for channel in colour])
    return np.asarray(colour * cv2.merge([light] * 3))


def any_colour(random: Random, palette: tuple[tuple[int, int, int], ...], spread: float = 0.06) -> Floats:
    """One of the palette's, a little altered."""
    return np.asarray(random.choice(palette) * np.exp(random.normal(0, spread, 3)))
