"""Varies a window's pixels and leaves its boxes: photometric augmentation by colour, exposure, blur, noise and JPEG.

Each chance is the share of the windows that reach its step. A higher one makes a model more robust to that fault of a
camera, and leaves fewer clean windows to learn from.
"""

import math

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform

UNCHANGED_CHANCE = 0.15
LOW_RESOLUTION_CHANCE = 0.22
DEFOCUS_CHANCE = 0.4
DAYLIGHT_DEFOCUS_CHANCE = 0.15
MOTION_BLUR_CHANCE = 0.15
NOISE_CHANCE = 0.5
JPEG_CHANCE = 0.4
INFRARED_CHANCE = 0.3
INFRARED_TINT_CHANCE = 0.4
COLOUR_CAST_CHANCE = 0.7
MAGENTA_CHANCE = 0.12
LOW_CONTRAST_CHANCE = 0.4

_NOISE_MEAN = 128  # grey levels
_NOISE_DEVIATION = 32
_NOISE_MAX_OFFSET_PX = 64
# Drawing noise for each window would be slow, so windows take random parts of two fields: one coloured, one grey.
_NOISE = np.random.default_rng(0).normal(_NOISE_MEAN, _NOISE_DEVIATION, (2, 512, 512, 3)).clip(0, 255).astype(np.uint8)
_NOISE[1] = _NOISE[1, ..., :1]


def unchanged(image: Image, _rng: Rng) -> Image:
    return image


def jitter_brightness(image: Image, rng: Rng) -> Image:
    return np.asarray(cv2.convertScaleAbs(image, alpha=log_uniform(rng, 0.6, 1.5)), np.uint8)


def jitter_daylight(image: Image, rng: Rng) -> Image:
    """Imitates another hour and lens. Colour tells fruit from leaf and one bird from another, so most of it stays."""
    to_grey = np.full((3, 3), 1 / 3)
    hue_rotation = _hue_rotation(rng, deviation=0.06)
    saturation = log_uniform(rng, 0.7, 1.3)
    white_balance = np.exp(rng.normal(0, 0.04, 3))
    colours = to_grey + saturation * hue_rotation @ (np.eye(3) - to_grey)
    result = cv2.transform(image, np.diag(white_balance) @ colours)
    if chance(rng, DAYLIGHT_DEFOCUS_CHANCE):
        result = cv2.GaussianBlur(result, (5, 5), log_uniform(rng, 0.4, 1.2))
    gamma = log_uniform(rng, 0.75, 1.35)
    gain = log_uniform(rng, 0.7, 1.35)
    tone_curve = (255 * _tone_levels(gamma, gain)).astype(np.uint8)
    return np.asarray(cv2.LUT(result, tone_curve), np.uint8)


def jitter_camera(image: Image, rng: Rng) -> Image:
    """Imitates another camera: its colours, infrared, exposure, focus, noise and compression."""
    if chance(rng, UNCHANGED_CHANCE):
        return image
    result = cv2.transform(image, _camera_colour_matrix(rng))
    if chance(rng, LOW_RESOLUTION_CHANCE):
        return _degrade_at_low_resolution(result, rng)
    if chance(rng, DEFOCUS_CHANCE):
        result = cv2.GaussianBlur(result, (5, 5), log_uniform(rng, 0.4, 1.4))
    elif chance(rng, MOTION_BLUR_CHANCE):
        length_px = int(rng.choice((3, 5)))
        result = cv2.blur(result, (length_px, 1))
    return _degrade(result, rng)


def _degrade_at_low_resolution(image: Array, rng: Rng) -> Image:
    """Imitates a nest that is small in its camera's picture, whose noise and JPEG blocks are enlarged with it."""
    scale = rng.uniform(0.4, 0.8)
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(_degrade(small, rng), image.shape[1::-1]), np.uint8)


def _degrade(image: Array, rng: Rng) -> Image:
    """Applies what follows the lens: a tone curve, sensor noise and JPEG compression."""
    result: Array = cv2.LUT(image, _camera_tone_curve(rng))
    if chance(rng, NOISE_CHANCE):
        result = _add_noise(result, rng)
    if chance(rng, JPEG_CHANCE):
        quality = int(rng.integers(35, 90))
        _, jpeg = cv2.imencode(".jpg", result, [cv2.IMWRITE_JPEG_QUALITY, quality])
        result = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return np.asarray(result, np.uint8)


def _add_noise(image: Array, rng: Rng) -> Array:
    """Adds noise in proportion to the image's contrast. An image larger than the noise field gets none."""
    height, width = image.shape[:2]
    top, left = rng.integers(0, _NOISE_MAX_OFFSET_PX, 2)
    noise = _NOISE[rng.integers(len(_NOISE)), top : top + height, left : left + width]
    if noise.shape != image.shape:
        return image
    contrast = float(cv2.meanStdDev(image)[1].mean())
    strength = log_uniform(rng, 0.02, 0.2) * contrast / _NOISE_DEVIATION
    return cv2.addWeighted(image, 1, noise, strength, -_NOISE_MEAN * strength)


def _camera_colour_matrix(rng: Rng) -> Array:
    if chance(rng, INFRARED_CHANCE):
        grey_weights = rng.dirichlet((1, 1.5, 3))  # under infrared, what is red or brown is as pale as what is white
        saturation = rng.uniform(0, 0.15)
        if not chance(rng, INFRARED_TINT_CHANCE):
            saturation = 0
    else:
        grey_weights = rng.dirichlet((4, 8, 6))
        saturation = log_uniform(rng, 0.35, 1.4)
    to_grey = np.tile(grey_weights, (3, 1))
    colours = to_grey + saturation * _hue_rotation(rng, deviation=0.25) @ (np.eye(3) - to_grey)
    return np.asarray(np.diag(_colour_cast(rng)) @ colours)


def _colour_cast(rng: Rng) -> Array:
    """Returns a gain for blue, green and red, the largest of which is one."""
    gains = np.exp(rng.normal(0, 0.12, 3))
    if not chance(rng, COLOUR_CAST_CHANCE):
        gains = np.ones(3)
    if chance(rng, MAGENTA_CHANCE):  # by day, a camera with no infrared filter turns everything magenta
        gains *= (1, rng.uniform(0.6, 0.85), 1.05)
    return np.asarray(gains / gains.max())


def _hue_rotation(rng: Rng, deviation: float) -> Array:
    """Returns a rotation of the colour cube about its grey axis. `deviation` is in radians."""
    matrix, _ = cv2.Rodrigues(np.full(3, rng.normal(0, deviation) / math.sqrt(3)))
    return matrix


def _camera_tone_curve(rng: Rng) -> Image:
    gamma = log_uniform(rng, 0.6, 1.6)
    gain = log_uniform(rng, 0.7, 1.5)
    contrast = 1.0
    if chance(rng, LOW_CONTRAST_CHANCE):
        contrast = log_uniform(rng, 0.25, 1)
    black_level = rng.uniform(0, 0.6) * (1 - contrast)
    return np.asarray(255 * (_tone_levels(gamma, gain) * contrast + black_level), np.uint8)


def _tone_levels(gamma: float, gain: float) -> Array:
    """Returns the output, from 0 to 1, for each of the 256 input levels."""
    return np.asarray((np.linspace(0, 1, 256) ** gamma * gain).clip(0, 1))
