"""Paints the sprites of geese, eggs and the person who collects them, as seen from above."""

from dataclasses import dataclass
from functools import lru_cache
from math import atan2, cos, pi, sin

import numpy as np

from trapnest_sim.drawing.sprite import Colour, Pixels, Sprite, SpriteCanvas, oval, value_noise

EGG_LENGTH = 0.06
SHOULDER = 0.115  # from the middle of a goose's body to her neck
TAIL = 0.205  # from the middle of her body to the tip of her tail
HEAD_TO_BILL = 0.068  # from the middle of her head to the tip of her bill
HAND_REACH = 0.5  # from the collector's hat to the fingers

# Half of a goose's outline, from tail to breast.
_PROFILE_X = (-0.19, -0.16, -0.11, -0.05, 0.01, 0.07, 0.115, 0.145, 0.158, 0.162)
_PROFILE_HALF_WIDTH = (0.022, 0.05, 0.082, 0.104, 0.11, 0.101, 0.079, 0.047, 0.022, 0.0)

# One draw from 0 to 1 chooses the breed. Above the last of these she is grey with a black bill.
_WHITE_BELOW = 0.5
_SADDLEBACK_BELOW = 0.62
_ORANGE_BILL_BELOW = 0.88


@dataclass(frozen=True)
class Plumage:
    """The colours of one goose."""

    body: Colour
    wing: Colour
    edging: Colour
    neck: Colour
    nape: Colour
    bill: Colour


@lru_cache(maxsize=32)
def goose_body(seed: int, height_px: int, infrared: bool) -> Sprite:
    """Returns a goose without her neck and head. The origin is the middle of her body."""
    rng = np.random.default_rng([seed, 1])
    plumage = _plumage(seed)
    canvas = SpriteCanvas(height_px, -0.245, -0.15, 0.2, 0.15)
    _paint_tail(canvas, plumage)
    _paint_trunk(canvas, plumage)
    for side in (-1, 1):
        _paint_wing(canvas, rng, plumage, side)
    _paint_mantle(canvas, rng, plumage)
    streaks = value_noise(rng, canvas.alpha.shape, height_px / 70, 1.5)
    blotches = value_noise(rng, canvas.alpha.shape, height_px / 18, height_px / 18)
    canvas.shade(1 + 0.018 * streaks + 0.018 * blotches)
    canvas.round_off(0.085, rim=0.52)
    return canvas.to_sprite(0.013, infrared)


@lru_cache(maxsize=128)
def goose_head(seed: int, height_px: int, infrared: bool, reach: float, swing: float) -> Sprite:
    """Returns a goose's neck, head and bill, from her shoulder. The head is `reach` away, turned by `swing` radians."""
    plumage = _plumage(seed)
    ahead = np.array([cos(swing), sin(swing)])
    head = reach * np.array([cos(swing * 0.6), sin(swing * 0.6)])
    extent = np.array([(0, 0), head, head + ahead * HEAD_TO_BILL])
    canvas = SpriteCanvas(height_px, *(extent.min(0) - 0.058), *(extent.max(0) + 0.058))

    # The neck is a row of discs along a quadratic Bézier curve.
    step = np.linspace(0, 1, 14)[:, None]
    control_point = head - ahead * reach * 0.45
    spine = 2 * step * (1 - step) * control_point + step**2 * head
    widths = np.interp(step[:, 0], (0, 0.45, 1), (0.066, 0.043, 0.037))
    for (x, y), width in zip(spine, widths, strict=True):
        canvas.fill(oval((x, y), width, width), plumage.neck)
    canvas.line(spine[1:], plumage.nape, 0.013)

    bill = oval(head + ahead * 0.041, 0.054, 0.024, swing, taper=0.3)
    bill_tip = oval(head + ahead * 0.063, 0.009, 0.008, swing)
    skull = oval(head, 0.066, 0.046, swing, taper=0.2)
    crown = oval(head, 0.058, 0.027, swing, taper=0.1)
    canvas.fill(bill, plumage.bill)
    canvas.fill(bill_tip, plumage.bill * 0.7)
    canvas.fill(skull, plumage.neck)
    canvas.fill(crown, plumage.nape)
    sideways = np.array([-ahead[1], ahead[0]])
    for side in (-1, 1):
        eye = head + ahead * 0.011 + side * 0.0165 * sideways
        canvas.fill(oval(eye, 0.007, 0.0045, swing), np.array([25.0, 22, 22]))

    canvas.round_off(0.019, rim=0.62)
    canvas.fade_from((-0.028, 0), 0.042)
    return canvas.to_sprite(0.008, infrared)


@lru_cache(maxsize=64)
def egg(seed: int, height_px: int, infrared: bool) -> Sprite:
    """Returns an egg of its own size, tint and stains."""
    rng = np.random.default_rng(seed)
    length = EGG_LENGTH * rng.uniform(0.88, 1.04)
    shell = np.array([240.0, 249, 253]) - np.array([32, 14, 5]) * rng.random() ** 2
    width = length * rng.uniform(0.66, 0.72)
    canvas = SpriteCanvas(height_px, -0.05, -0.04, 0.05, 0.04)
    canvas.fill(oval((0, 0), length, width, taper=0.12), shell)
    stains = value_noise(rng, canvas.alpha.shape, height_px / 90, height_px / 90)
    canvas.shade(1 - rng.uniform(0, 0.07) * np.maximum(stains - 0.4, 0))
    canvas.round_off(length / 3, rim=0.5)
    return canvas.to_sprite(0.005, infrared)


@lru_cache(maxsize=4)
def collector(seed: int, height_px: int, infrared: bool) -> Sprite:
    """Returns someone in a straw hat, who reaches forward with one arm."""
    rng = np.random.default_rng(seed)
    coat = rng.uniform((70, 55, 35), (150, 110, 70))
    skin = np.array([140.0, 172, 222]) * rng.uniform(0.6, 1.05)
    canvas = SpriteCanvas(height_px, -0.2, -0.3, HAND_REACH + 0.06, 0.3)

    for angle in (-0.75, -0.2, -0.02, 0.16, 0.34):
        finger = oval((0.41 + 0.055 * cos(angle), 0.05 * sin(angle) * 1.8), 0.08, 0.017, angle)
        canvas.fill(finger, skin)
    palm = oval((0.4, 0.005), 0.11, 0.072)
    canvas.fill(palm, skin)

    arm_angle = atan2(-0.16, 0.36)
    upper_arm = oval((0.13, 0.125), 0.3, 0.095, arm_angle, taper=0.12)
    forearm = oval((0.28, 0.05), 0.2, 0.095, arm_angle, taper=0.12)
    other_arm = oval((0.05, -0.2), 0.22, 0.095, 0.1)
    shoulders = oval((-0.02, 0), 0.25, 0.5)
    for part in (upper_arm, forearm, other_arm, shoulders):
        canvas.fill(part, coat)
    canvas.shade(1 + 0.07 * value_noise(rng, canvas.alpha.shape, height_px / 60, height_px / 20))

    for width in np.arange(0.29, 0.02, -0.014):
        is_hatband = 0.145 < width < 0.175
        tone = 0.55 if is_hatband else rng.uniform(0.88, 1.0)
        canvas.fill(oval((0.02, 0), width, width), np.array([125.0, 190, 220]) * tone)
    canvas.round_off(0.04, rim=0.6)
    return canvas.to_sprite(0.014, infrared)


def _plumage(seed: int) -> Plumage:
    rng = np.random.default_rng(seed)
    white = np.array([238.0, 246, 250]) * rng.uniform(0.95, 1.02) - np.array([12, 4, 0]) * rng.random()
    grey = np.array([120.0, 126, 132]) * rng.uniform(0.8, 1.25) + np.array([-20, -3, 14]) * rng.random()
    orange = np.array([40.0, 140, 245]) + np.array([50, 20, 0]) * rng.random()
    breed = rng.random()
    if breed < _WHITE_BELOW:
        return Plumage(body=white, wing=white * 0.97, edging=white * 1.02, neck=white, nape=white, bill=orange)
    if breed < _SADDLEBACK_BELOW:
        return Plumage(body=white, wing=grey, edging=grey * 1.45, neck=white, nape=grey, bill=orange)
    bill = orange if breed < _ORANGE_BILL_BELOW else np.array([45.0, 42, 44])
    return Plumage(body=grey * 1.2, wing=grey, edging=grey * 1.5, neck=grey * 1.12, nape=grey * 0.75, bill=bill)


def _half_width(x: Pixels | float) -> Pixels:
    return np.asarray(np.interp(x, _PROFILE_X, _PROFILE_HALF_WIDTH))


def _paint_tail(canvas: SpriteCanvas, plumage: Plumage) -> None:
    for angle in np.array([-0.5, 0.5, -0.33, 0.33, -0.16, 0.16, 0]) + pi:
        place = (-0.13 + 0.04 * cos(angle), 0.055 * sin(angle), angle)
        _paint_feather(canvas, place, (0.07, 0.022), plumage.body * 0.97, np.array([235.0, 240, 242]))


def _paint_trunk(canvas: SpriteCanvas, plumage: Plumage) -> None:
    xs = np.linspace(-0.17, _PROFILE_X[-1], 60)
    flank = np.stack([xs, _half_width(xs)], 1)
    other_flank = flank[::-1] * [1, -1]
    canvas.fill(np.concatenate([flank, other_flank]), plumage.body)


def _paint_wing(canvas: SpriteCanvas, rng: np.random.Generator, plumage: Plumage, side: int) -> None:
    """Paints six long flight feathers, and over them rows of coverts that shorten toward the shoulder."""
    for quill in range(6):
        place = (-0.125 + 0.009 * quill, side * (0.02 + 0.0085 * quill), pi + side * (0.26 + 0.02 * quill))
        _paint_feather(canvas, place, (0.145, 0.019), plumage.wing * rng.uniform(0.86, 0.93), plumage.edging * 0.93)
    for x in np.arange(-0.075, 0.095, 0.0185):
        length = float(np.interp(x, (-0.075, 0.09), (0.082, 0.036)))
        profile_x = x + 0.03 if x > 0 else x  # the front rows draw in, so that they stay within the breast
        for across in np.linspace(0.88, 0.16, 5) + rng.normal(0, 0.03, 5):
            y = across * float(_half_width(profile_x))
            angle = pi + side * (across * (0.02 - x) * 4.2 + rng.normal(0, 0.05))
            tone = rng.uniform(0.96, 1.02)
            place = (x + rng.normal(0, 0.004) + 0.015 * across, side * y, angle)
            _paint_feather(canvas, place, (length, 0.024), plumage.wing * tone, plumage.edging * tone)


def _paint_mantle(canvas: SpriteCanvas, rng: np.random.Generator, plumage: Plumage) -> None:
    """Paints the small feathers of the upper back, which pass from the wings' colour to the body's."""
    for x in np.arange(-0.03, 0.135, 0.012):
        spread = float(np.interp(x, (-0.03, 0.06, 0.105, 0.135), (0.004, 0.03, 0.066, 0.04)))
        colour = plumage.wing + (plumage.body - plumage.wing) * np.clip(x / 0.12, 0, 1)
        edging = (colour + plumage.edging) / 2
        for y in np.linspace(-spread, spread, 1 + int(spread / 0.007)):
            place = (x + rng.normal(0, 0.003), y, pi - y * 5)
            _paint_feather(canvas, place, (0.03, 0.017), colour * rng.uniform(0.98, 1.02), edging)


def _paint_feather(
    canvas: SpriteCanvas, place: tuple[float, float, float], size: tuple[float, float], colour: Colour, edging: Colour
) -> None:
    """Paints a feather as three ovals: its shadow, its pale edge and its vane."""
    x, y, angle = place
    length, width = size
    shadow_middle = (x + 0.002 * cos(angle), y + 0.002 * sin(angle))
    vane_middle = (x - 0.0035 * cos(angle), y - 0.0035 * sin(angle))
    canvas.fill(oval(shadow_middle, length, width * 1.06, angle, taper=0.15), colour * 0.87)
    canvas.fill(oval((x, y), length, width, angle, taper=0.15), edging)
    canvas.fill(oval(vane_middle, length, width * 0.86, angle, taper=0.15), colour)
