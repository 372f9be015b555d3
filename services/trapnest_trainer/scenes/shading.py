"""Light and shadow on a height map, by screen-space ambient occlusion and by marching towards the lamp."""

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform
from trapnest_trainer.scenes.paint import Light, blurred, clouds

GROUND_FACING = 0.8  # the cosine that leaves a colour as it was painted
OCCLUSION_REACHES = (0.08, 0.2, 0.45)  # of an egg's length: a crevice, a neighbour and the clutch
SHADOW_STEPS = (0.04, 0.09, 0.16, 0.25, 0.37, 0.52, 0.72)  # of an egg's length


def shade(height_px: Floats, facing: Floats, light: Light, egg_px: float, random: Random) -> tuple[Floats, Floats]:
    """Returns each pixel's brightness, and the share of the lamp that reaches it."""
    sky = _open_sky(height_px, egg_px, random.triangular(0, 0.15, 0.9))
    sunlit = blurred(_sunlit(height_px, light, egg_px), egg_px * log_uniform(random, 0.015, 0.15))
    linear = light.ambient * sky + (1 - light.ambient) * np.sqrt(sky) * sunlit * facing / GROUND_FACING
    return cv2.pow(linear.astype(np.float32), random.uniform(0.5, 0.9)), sunlit


def uneven_light(shape: tuple[int, ...], random: Random) -> Floats:
    """The light across a whole scene: patches of shade and sun, and sometimes a lamp's hot spot."""
    size = np.array(shape[1::-1])
    light = np.exp(random.uniform(0.03, 0.3) * clouds(random, shape, log_uniform(random, 70, 300)))
    if random.random() < 0.25:
        patch = np.ones(shape, np.float32)
        corners = random.random(2) * size + random.normal(0, log_uniform(random, 8, 110), (5, 2))
        cv2.fillConvexPoly(patch, cv2.convexHull(corners.astype(np.int32)), log_uniform(random, 0.35, 2.4))
        light *= cv2.blur(patch, (int(random.integers(2, 12)),) * 2)
    if random.random() < 0.08:  # sun through leaves or mesh
        dapples = (3 * clouds(random, shape, log_uniform(random, 8, 40)) - random.uniform(1, 4)).clip(0, 1)
        light *= 0.8 + random.uniform(0.4, 1.1) * dapples
    if random.random() < 0.4:
        x, y = random.normal(0.5, 0.2, 2) * size
        reach_px = size.mean() * random.uniform(0.2, 0.6)
        across = np.exp(-(((np.arange(shape[1]) - x) / reach_px) ** 2))
        down = np.exp(-(((np.arange(shape[0]) - y) / reach_px) ** 2))
        light *= random.uniform(0.2, 0.7) + random.uniform(0.4, 1.3) * np.outer(down, across)
    return np.asarray(light / np.sqrt(light.mean()))


def _open_sky(height_px: Floats, egg_px: float, strength: float) -> Floats:
    hidden = np.zeros_like(height_px)
    for reach in OCCLUSION_REACHES:
        reach_px = max(reach * egg_px, 1)
        hidden += ((blurred(height_px, reach_px) - height_px) / (reach_px + 0.08 * egg_px)).clip(0, 1)
    return np.asarray(np.exp(-strength * hidden))


def _sunlit(height_px: Floats, light: Light, egg_px: float) -> Floats:
    sideways = max(float(np.hypot(*light.direction[:2])), 1e-3)
    size = height_px.shape[::-1]
    blocked_px = np.zeros_like(height_px)
    for step in SHADOW_STEPS:
        x, y, rise_px = light.direction / sideways * step * egg_px
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        towards = cv2.warpAffine(height_px, shift, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
        blocked_px = np.maximum(blocked_px, towards - height_px - np.float32(rise_px))
    return np.asarray(1 - (blocked_px / (0.06 * egg_px)).clip(0, 1), np.float32)
