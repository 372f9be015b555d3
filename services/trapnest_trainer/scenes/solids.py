"""Renders a body made of chains of spheres from any side, by orthographic projection with a depth buffer."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.arrays import Array, rotation_matrix
from trapnest_trainer.randomness import Rng
from trapnest_trainer.scenes.lighting import DirectionalLight

SPRITE_PX = 176
MARGIN_PX = 8  # leaves room to blur the outline
MAX_SPHERES_PER_SEGMENT = 10
RIM_DROP_PX = 18  # the background lies this far behind the outline, so that the rim is shaded as falling away

Joint = tuple[float, float, float, float]
"""Forward, sideways, up, and the radius there."""


class Limb(NamedTuple):
    """A chain of spheres through some joints."""

    part: int
    """A number from 1, which chooses the colour."""
    joints: list[Joint]


class RenderedSolid(NamedTuple):
    """A body as the camera sees it, before it is coloured."""

    parts: Array
    """Each pixel's part, or 0 for the background."""
    depth: Array
    """Larger is nearer."""
    forward: Array
    """Where the body's forward axis points in the picture."""

    @property
    def silhouette(self) -> Array:
        return np.asarray(self.parts > 0, np.float32)

    def random_shading(self, rng: Rng) -> Array:
        """Returns each pixel's brightness under a random light."""
        light = DirectionalLight.random(rng)
        smooth_depth = cv2.GaussianBlur(self.depth, (0, 0), rng.uniform(1.5, 4))
        return np.asarray(light.ambient + (1 - light.ambient) * light.diffuse(smooth_depth))


def render(limbs: list[Limb], heading: float, elevation: float) -> RenderedSolid:
    """Renders the limbs to fill a sprite. An elevation of zero looks from the side, and a quarter turn from above."""
    view = _view_matrix(heading, elevation)
    chains = [_spheres(np.array(limb.joints)) for limb in limbs]
    spheres = np.vstack(chains)
    sphere_parts = np.repeat([limb.part for limb in limbs], [len(chain) for chain in chains])
    centres, radii = _fit_to_sprite(spheres[:, :3] @ view.T, spheres[:, 3])

    depth = np.zeros((SPRITE_PX, SPRITE_PX), np.float32)
    parts = np.zeros(depth.shape, np.uint8)
    pixels = np.arange(SPRITE_PX, dtype=np.float32)
    for (x, y, z), radius, part in zip(centres.tolist(), radii.tolist(), sphere_parts.tolist(), strict=True):
        rows = slice(int(y - radius), int(y + radius) + 2)
        columns = slice(int(x - radius), int(x + radius) + 2)
        squared_bulge = radius**2 - (pixels[rows, None] - y) ** 2 - (pixels[columns] - x) ** 2
        surface = z + np.sqrt(np.maximum(squared_bulge, 0))
        is_nearer = (squared_bulge > 0) & (surface > depth[rows, columns])
        depth[rows, columns][is_nearer] = surface[is_nearer]
        parts[rows, columns][is_nearer] = part
    is_background = parts == 0
    depth[is_background] = cv2.dilate(depth, np.ones((15, 15)))[is_background] - RIM_DROP_PX
    return RenderedSolid(parts, depth, view[:2, 0])


def _view_matrix(heading: float, elevation: float) -> Array:
    turn = np.eye(3)
    turn[:2, :2] = rotation_matrix(heading)
    sine = np.sin(elevation)
    cosine = np.cos(elevation)
    tilt = np.array([[1, 0, 0], [0, sine, -cosine], [0, cosine, sine]])
    return np.asarray(tilt @ turn)


def _fit_to_sprite(centres: Array, radii: Array) -> tuple[Array, Array]:
    low = (centres - radii[:, None]).min(0)
    high = (centres + radii[:, None]).max(0)
    scale = (SPRITE_PX - 2 * MARGIN_PX) / (high - low)[:2].max()
    return (centres - low) * scale + MARGIN_PX, radii * scale


def _spheres(joints: Array) -> Array:
    """Returns enough spheres between each pair of joints for a smooth outline: one every half a radius."""
    chain = [joints[:1]]
    for start, end in pairwise(joints):
        spacing = 0.25 * (start[3] + end[3])
        count = min(int(np.linalg.norm(end[:3] - start[:3]) / spacing) + 1, MAX_SPHERES_PER_SEGMENT)
        chain.append(np.linspace(start, end, count + 1)[1:])
    return np.vstack(chain)
