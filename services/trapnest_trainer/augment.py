"""Ways to make one picture stand for many: other framings, and other cameras."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.examples import Example, Floats, Random, log_uniform, turning


@dataclass(frozen=True)
class Framing:
    turn_degrees: float  # either way
    any_way_up: float  # the share of windows turned by quarter turns, as overhead cameras are hung
    zoom: float  # in or out
    stretch: float
    upside_down: float = 0  # the share of windows turned by half a turn, which is a flip from top to bottom


def frame(
    example: Example,
    scale: float | Floats,
    focus: Floats | None,
    size: tuple[int, int],
    framing: Framing,
    random: Random,
    backdrop: Image | None = None,
) -> Example:
    """A window at about this scale: turned, stretched, perhaps flipped, and around the box `focus` if there is one."""
    scale = np.full(2, scale) * log_uniform(random, 1 / framing.zoom, framing.zoom)
    stretch = math.sqrt(log_uniform(random, 1 / framing.stretch, framing.stretch))
    angle = math.radians(random.triangular(-1, 0, 1) * framing.turn_degrees)
    if random.random() < framing.any_way_up:
        angle += random.integers(1, 4) * math.pi / 2
    if framing.upside_down and random.random() < framing.upside_down:
        angle += math.pi
    linear = np.diag(scale * (stretch * random.choice((-1, 1)), 1 / stretch)) @ turning(angle)
    reach = np.minimum(np.array(size) / 2 / scale, example.size / 2)
    if focus is None:
        centre = random.random(2) * example.size
    else:
        centre = focus.reshape(2, 2).mean(0) + random.triangular(-1, 0, 1, 2) * reach
    centre = centre.clip(reach, example.size - reach)
    if backdrop is None:
        return example.window(centre, linear, size, random.uniform(0, 160))
    room = np.array(size) / 2 / scale - reach  # a picture smaller than the window may lie anywhere in it
    return example.window(centre + random.uniform(-1, 1, 2) * room, linear, size, backdrop)


def vary_brightness(image: Image, random: Random) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=log_uniform(random, 0.6, 1.5)), np.uint8)


def vary_daylight(image: Image, random: Random) -> Image:
    """Another hour and another lens. Colour tells fruit from leaf and one bird from another, so most of it stays."""
    grey = np.full((3, 3), 1 / 3)
    hue = cv2.Rodrigues(np.full(3, random.normal(0, 0.06) / math.sqrt(3)))[0]
    colours = grey + log_uniform(random, 0.7, 1.3) * hue @ (np.eye(3) - grey)
    seen = cv2.transform(image, np.diag(np.exp(random.normal(0, 0.04, 3))) @ colours)
    if random.random() < 0.15:
        seen = cv2.GaussianBlur(seen, (5, 5), log_uniform(random, 0.4, 1.2))
    levels = np.linspace(0, 1, 256) ** log_uniform(random, 0.75, 1.35) * log_uniform(random, 0.7, 1.35)
    return np.asarray(cv2.LUT(seen, (255 * levels.clip(0, 1)).astype(np.uint8)), np.uint8)


def vary_camera(image: Image, random: Random) -> Image:
    """As another camera would show it: its colours, infrared, exposure, focus, noise and compression."""
    if random.random() < 0.15:
        return image
    seen = cv2.transform(image, _colour_matrix(random))
    if random.random() < 0.22:
        return _enlarged_from_few_pixels(seen, random)
    if random.random() < 0.4:
        seen = cv2.GaussianBlur(seen, (5, 5), log_uniform(random, 0.4, 1.4))
    elif random.random() < 0.15:
        seen = cv2.blur(seen, (int(random.choice((3, 5))), 1))
    return _recorded(seen, random)


def _enlarged_from_few_pixels(image: Floats, random: Random) -> Image:
    """A nest that is small in its camera's picture has its noise and JPEG blocks enlarged with it."""
    shrink = random.uniform(0.4, 0.8)
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(_recorded(small, random), image.shape[1::-1]), np.uint8)


def _recorded(image: Floats, random: Random) -> Image:
    seen = cv2.LUT(image, _tone_curve(random))
    if random.random() < 0.5:
        height, width = seen.shape[:2]
        top, left = random.integers(0, 64, 2)
        grain = _GRAIN[random.integers(2), top : top + height, left : left + width]
        if grain.shape == seen.shape:
            strength = log_uniform(random, 0.02, 0.2) * float(cv2.meanStdDev(seen)[1].mean()) / _GRAIN_SPREAD
            seen = cv2.addWeighted(seen, 1, grain, strength, -128 * strength)
    if random.random() < 0.4:
        _, packed = cv2.imencode(".jpg", seen, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 90))])
        seen = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return np.asarray(seen, np.uint8)


_GRAIN_SPREAD = 32
_GRAIN = np.random.default_rng(0).normal(128, _GRAIN_SPREAD, (2, 512, 512, 3)).clip(0, 255).astype(np.uint8)
_GRAIN[1] = _GRAIN[1, ..., :1]  # the first is coloured, the second grey


def _colour_matrix(random: Random) -> Floats:
    infrared = random.random() < 0.3
    # Under infrared light, what is red or brown is as pale as what is white.
    grey = np.tile(random.dirichlet((1, 1.5, 3) if infrared else (4, 8, 6)), (3, 1))
    saturation = random.uniform(0, 0.15) * (random.random() < 0.4) if infrared else log_uniform(random, 0.35, 1.4)
    hue = cv2.Rodrigues(np.full(3, random.normal(0, 0.25) / math.sqrt(3)))[0]
    cast = np.exp(random.normal(0, 0.12, 3) * (random.random() < 0.7))
    if random.random() < 0.12:  # by day, a camera with no infrared filter turns everything magenta
        cast *= (1, random.uniform(0.6, 0.85), 1.05)
    return np.asarray(np.diag(cast / cast.max()) @ (grey + saturation * hue @ (np.eye(3) - grey)))


def _tone_curve(random: Random) -> Image:
    levels = (np.linspace(0, 1, 256) ** log_uniform(random, 0.6, 1.6) * log_uniform(random, 0.7, 1.5)).clip(0, 1)
    contrast = log_uniform(random, 0.25, 1) if random.random() < 0.4 else 1
    return np.asarray(255 * (levels * contrast + random.uniform(0, 0.6) * (1 - contrast)), np.uint8)
