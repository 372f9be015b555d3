"""Lights a height map: Lambertian shading, screen-space ambient occlusion, and shadows by marching towards the lamp."""

from dataclasses import dataclass

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.noise import fast_blur, value_noise

GROUND_DIFFUSE = 0.8  # the cosine to the lamp that leaves a colour as it was painted
OCCLUSION_RADII = (0.08, 0.2, 0.45)  # of an egg's length: a crevice, a neighbour and the clutch
SHADOW_STEPS = (0.04, 0.09, 0.16, 0.25, 0.37, 0.52, 0.72)  # of an egg's length
PENUMBRA_HEIGHT = 0.06  # of an egg's length; what rises this far above a ray blocks it fully
PATCH_CHANCE = 0.25  # these three are shares of scenes
DAPPLES_CHANCE = 0.08
HOT_SPOT_CHANCE = 0.4


@dataclass(frozen=True)
class DirectionalLight:
    """A lamp or a window, and how much light comes from all around."""

    direction: Array
    """A unit vector towards the lamp: x right, y down, z to the camera."""
    ambient: float
    gloss: float
    """The strength of highlights on eggs."""

    @staticmethod
    def random(rng: Rng) -> "DirectionalLight":
        spread = rng.choice((0.1, 0.5, 0.9))  # the least is an infrared lamp beside the lens
        direction = np.array([rng.normal(0, spread), rng.normal(-0.6 * spread, spread), 1])
        ambient = rng.uniform(0.1, 0.85)
        gloss = log_uniform(rng, 0.01, 0.45)
        return DirectionalLight(direction / np.linalg.norm(direction), ambient, gloss)

    def diffuse(self, height_px: Array) -> Array:
        """Returns the cosine between a height map's surface and the lamp, or zero where it faces away."""
        normal_x = cv2.Sobel(height_px, cv2.CV_32F, 1, 0, scale=-1 / 8)
        normal_y = cv2.Sobel(height_px, cv2.CV_32F, 0, 1, scale=-1 / 8)
        x, y, z = self.direction.tolist()
        normal_length = np.sqrt(normal_x * normal_x + normal_y * normal_y + 1)
        return np.asarray(((normal_x * x + normal_y * y + z) / normal_length).clip(0))


def shade(height_px: Array, diffuse: Array, light: DirectionalLight, egg_px: float, rng: Rng) -> tuple[Array, Array]:
    """Returns each pixel's brightness, and the share of the lamp that reaches it."""
    openness = _ambient_openness(height_px, egg_px, strength=rng.triangular(0, 0.15, 0.9))
    softness_px = egg_px * log_uniform(rng, 0.015, 0.15)
    unshadowed = fast_blur(_unshadowed(height_px, light, egg_px), softness_px)
    direct = (1 - light.ambient) * np.sqrt(openness) * unshadowed * diffuse / GROUND_DIFFUSE
    linear = light.ambient * openness + direct
    gamma = rng.uniform(0.5, 0.9)
    return cv2.pow(linear.astype(np.float32), gamma), unshadowed


def uneven_light(shape: tuple[int, ...], rng: Rng) -> Array:
    """Returns the brightness across a whole scene: patches of shade and sun, and sometimes a lamp's hot spot."""
    unevenness = rng.uniform(0.03, 0.3)
    brightness = np.exp(unevenness * value_noise(rng, shape, log_uniform(rng, 70, 300)))
    if chance(rng, PATCH_CHANCE):
        brightness *= _sun_or_shade_patch(shape, rng)
    if chance(rng, DAPPLES_CHANCE):
        brightness *= _dapples(shape, rng)
    if chance(rng, HOT_SPOT_CHANCE):
        brightness *= _hot_spot(shape, rng)
    return np.asarray(brightness / np.sqrt(brightness.mean()))


def _sun_or_shade_patch(shape: tuple[int, ...], rng: Rng) -> Array:
    centre = rng.random(2) * np.array(shape[1::-1])
    corners = centre + rng.normal(0, log_uniform(rng, 8, 110), (5, 2))
    patch = np.ones(shape, np.float32)
    cv2.fillConvexPoly(patch, cv2.convexHull(corners.astype(np.int32)), log_uniform(rng, 0.35, 2.4))
    softness_px = int(rng.integers(2, 12))
    return cv2.blur(patch, (softness_px, softness_px))


def _dapples(shape: tuple[int, ...], rng: Rng) -> Array:
    """Returns sun through leaves or mesh."""
    noise = value_noise(rng, shape, log_uniform(rng, 8, 40))
    spots = (3 * noise - rng.uniform(1, 4)).clip(0, 1)
    return np.asarray(0.8 + rng.uniform(0.4, 1.1) * spots)


def _hot_spot(shape: tuple[int, ...], rng: Rng) -> Array:
    size = np.array(shape[1::-1])
    x, y = rng.normal(0.5, 0.2, 2) * size
    radius_px = size.mean() * rng.uniform(0.2, 0.6)
    across = np.exp(-(((np.arange(shape[1]) - x) / radius_px) ** 2))
    down = np.exp(-(((np.arange(shape[0]) - y) / radius_px) ** 2))
    base = rng.uniform(0.2, 0.7)
    return np.asarray(base + rng.uniform(0.4, 1.3) * np.outer(down, across))


def _ambient_openness(height_px: Array, egg_px: float, strength: float) -> Array:
    """Returns the share of ambient light that reaches each pixel. It is less where the surroundings stand higher."""
    occlusion = np.zeros_like(height_px)
    for radius in OCCLUSION_RADII:
        radius_px = max(radius * egg_px, 1)
        depth_px = fast_blur(height_px, radius_px) - height_px
        occlusion += (depth_px / (radius_px + 0.08 * egg_px)).clip(0, 1)
    return np.asarray(np.exp(-strength * occlusion))


def _unshadowed(height_px: Array, light: DirectionalLight, egg_px: float) -> Array:
    """Returns 1 where nothing stands between a pixel and the lamp, and 0 in full shadow."""
    horizontal_length = max(float(np.hypot(*light.direction[:2])), 1e-3)
    size = height_px.shape[::-1]
    blocked_px = np.zeros_like(height_px)
    for step in SHADOW_STEPS:
        x, y, rise_px = light.direction / horizontal_length * step * egg_px
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        ahead_px = cv2.warpAffine(height_px, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        blocked_px = np.maximum(blocked_px, ahead_px - height_px - np.float32(rise_px))
    return np.asarray(1 - (blocked_px / (PENUMBRA_HEIGHT * egg_px)).clip(0, 1), np.float32)
