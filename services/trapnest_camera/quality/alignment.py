"""Finds how a camera's picture is shifted and turned from a reference, by cross-correlating their outlines.

An outline is a band-passed copy of the picture with its local contrast evened out, so that it changes little with the
light or with the switch to infrared.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from trapnest.geometry import Point
from trapnest.pixels import Image
from trapnest_camera.quality.measures import Values

WIDTH_PX, HEIGHT_PX = 96, 64
FAINTEST = 1.0  # grey levels; local contrast below this is noise, and is not amplified
_PADDED = (HEIGHT_PX * 3 // 2, WIDTH_PX * 3 // 2)  # room for a shift of half the picture, without wrapping round


class Pose(NamedTuple):
    """Where the reference lies in a picture: turned about the centre, then shifted by fractions of the picture."""

    right: float = 0.0
    down: float = 0.0
    turn_deg: float = 0.0


def outline_of(luma: Image) -> Values:
    sampled = cv2.resize(luma, (3 * WIDTH_PX, 3 * HEIGHT_PX), interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(sampled, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
    edges = cv2.GaussianBlur(small, (3, 3), 0) - cv2.blur(small, (7, 7))
    return cast(Values, edges / (cv2.blur(np.abs(edges), (11, 11)) + FAINTEST))


def likeness(one: Values, other: Values) -> float:
    """Their correlation: 1 for the same outline, and near 0 for unrelated ones."""
    norms = cv2.norm(one) * cv2.norm(other)
    return float(np.vdot(one, other)) / norms if norms else 0.0


def best_pose(reference: Values, outline: Values, aspect: float, turns_deg: Sequence[float]) -> tuple[float, Pose]:
    """The pose that fits best among all shifts at these turns, and its likeness."""
    norms = max(cv2.norm(reference) * cv2.norm(outline), 1)
    spectrum = _spectrum(outline)
    fits = []
    for turn_deg in turns_deg:
        turned = _spectrum(posed(reference, Pose(turn_deg=turn_deg), aspect))
        product = cv2.mulSpectrums(spectrum, turned, 0, conjB=True)
        _, peak, _, (x, y) = cv2.minMaxLoc(cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT))
        fits.append(
            (peak / norms, Pose(_signed(x, _PADDED[1]) / WIDTH_PX, _signed(y, _PADDED[0]) / HEIGHT_PX, turn_deg))
        )
    return max(fits)


def posed(reference: Values, pose: Pose, aspect: float, *, undo: bool = False) -> Values:
    if pose == Pose():
        return reference
    scale = np.diag([WIDTH_PX, HEIGHT_PX, 1.0])
    in_pixels = scale @ _matrix(pose, aspect) @ np.linalg.inv(scale)
    flags = cv2.INTER_LINEAR | (cv2.WARP_INVERSE_MAP if undo else 0)
    return cast(Values, cv2.warpAffine(reference, in_pixels[:2], (WIDTH_PX, HEIGHT_PX), flags=flags))


def moved_to(point: Point, pose: Pose, aspect: float) -> Point:
    x, y, _ = _matrix(pose, aspect) @ (*point, 1)
    return float(x), float(y)


def _matrix(pose: Pose, aspect: float) -> Values:
    """The pose as an affine map between fractions of a picture that is `aspect` times as wide as it is high."""
    cos, sin = np.cos(np.radians(pose.turn_deg)), np.sin(np.radians(pose.turn_deg))
    turn = np.array([[cos, -sin / aspect], [sin * aspect, cos]])
    shift = np.add((0.5 + pose.right, 0.5 + pose.down), -turn @ (0.5, 0.5))
    return np.vstack([np.column_stack([turn, shift]), (0, 0, 1)]).astype(np.float32)


def _spectrum(outline: Values) -> Values:
    padded = np.zeros(_PADDED, np.float32)
    padded[:HEIGHT_PX, :WIDTH_PX] = outline
    return cast(Values, cv2.dft(padded))


def _signed(index: int, size: int) -> int:
    return index - size if index > size // 2 else index
