"""Builds the limbs of hens, geese and ducks in random poses. Lengths are in radii of the body."""

import numpy as np

from trapnest_trainer.arrays import Array, rotation_matrix
from trapnest_trainer.randomness import Rng, chance
from trapnest_trainer.scenes.solids import Joint, Limb

FORWARD, _, UP = np.eye(3)
BODY, WING, TAIL, NECK, COMB, HORN, EYE = range(1, 8)  # those from COMB on have no feathers; HORN is bill and legs
STANDING_CHANCE = 0.3  # the others sit, and show no legs


def hen_limbs(rng: Rng) -> list[Limb]:
    half_length = rng.uniform(0.3, 0.7)
    tail_tip = _hen_tail_tip(half_length, rng)
    return [*_body(half_length, rng), *_hen_tail(half_length, tail_tip, rng), *_hen_head(half_length, rng)]


def waterfowl_limbs(rng: Rng) -> list[Limb]:
    half_length = rng.uniform(0.5, 0.95)
    body = _body(half_length, rng)
    tail_tip = (-half_length - rng.uniform(1, 1.5), 0, rng.uniform(0, 0.6), 0.14)
    tail = Limb(TAIL, [(-half_length, 0, 0, 0.85), tail_tip])

    gaze = _gaze(rng, deviation=1.2)  # far round is asleep, with her bill under a wing
    stretch = rng.uniform(0.3, 1.2)
    bend = np.array([half_length + 0.7 + 0.5 * stretch, 0, 0.4 + stretch * rng.uniform(0, 0.9)])
    head = bend + stretch * (gaze * rng.uniform(0.3, 1) + [0, 0, rng.uniform(0, 0.9)])
    neck_root = (half_length + 0.35, 0, 0.1, 0.55)
    neck = Limb(NECK, [neck_root, _joint(bend, rng.uniform(0.2, 0.3)), _joint(head - 0.2 * gaze, 0.2)])
    return [*body, tail, neck, *_face(head, gaze, radius=0.28, bill_length=0.72, bill_tip_radius=0.08)]


def _hen_tail_tip(half_length: float, rng: Rng) -> Array:
    rise = rng.uniform(0.1, 1.35)
    sway = rng.normal(0, 0.2)
    length = rng.uniform(1.1, 2.4)
    return np.array([-half_length - length * np.cos(rise), sway, length * np.sin(rise)])


def _hen_tail(half_length: float, tip: Array, rng: Rng) -> list[Limb]:
    """Returns the tail, and a few feathers that stand out from it."""
    middle = _joint(tip * 0.68, rng.uniform(0.32, 0.55))
    limbs = [Limb(TAIL, [(-half_length, 0, 0.1, 0.85), middle, _joint(tip, 0.15)])]
    for _ in range(rng.integers(0, 5)):
        feather_tip = tip + rng.normal(0, (0.28, 0.08, 0.28))
        limbs.append(Limb(TAIL, [_joint(tip * 0.6, 0.3), _joint(feather_tip, 0.1)]))
    return limbs


def _hen_head(half_length: float, rng: Rng) -> list[Limb]:
    """Returns the neck, the face, the wattle and the four points of the comb."""
    lift = rng.uniform(-0.5, 1.4)
    stretch = rng.triangular(0.6, 0.9, 1.9)
    gaze = _gaze(rng, deviation=0.8)
    head = np.array([half_length, 0, 0.2]) + stretch * (gaze * np.cos(lift) + [0, 0, np.sin(lift)])
    limbs = [Limb(NECK, [(half_length, 0, 0.15, rng.uniform(0.55, 0.8)), _joint(head, 0.25)])]
    limbs += _face(head, gaze, radius=0.25, bill_length=0.45, bill_tip_radius=0.02)

    comb_height = rng.uniform(0.05, 0.24)
    wattle_tip = head + 0.2 * gaze - [0, 0, 0.15 + comb_height]
    limbs.append(Limb(COMB, [_joint(head + 0.1 * gaze, 0.18), _joint(wattle_tip, 0.09)]))
    for along in np.linspace(-0.15, 0.25, 4):
        root = head + along * gaze + [0, 0, 0.2]
        point = root + UP * comb_height * rng.uniform(0.6, 1.2)
        limbs.append(Limb(COMB, [_joint(root, 0.09), _joint(point, 0.04)]))
    return limbs


def _body(half_length: float, rng: Rng) -> list[Limb]:
    """Returns the trunk, the folded wings and, if she stands, the legs."""
    breast = (half_length, 0, 0, rng.uniform(0.8, 1))
    limbs = [Limb(BODY, [(-half_length, 0, 0, 0.9), (0, 0, 0, 1), breast])]
    wing_spread = rng.uniform(0.25, 0.55)
    is_standing = chance(rng, STANDING_CHANCE)
    for side in (-1, 1):
        shoulder = (half_length * 0.5, side * wing_spread, 0.1, 0.75)
        wing_tip = (-half_length - rng.uniform(0.3, 0.9), side * (wing_spread + 0.15), rng.uniform(-0.2, 0.5), 0.22)
        limbs.append(Limb(WING, [shoulder, wing_tip]))
        if is_standing:
            limbs += _leg(side, rng)
    return limbs


def _leg(side: int, rng: Rng) -> list[Limb]:
    hock = np.array([-0.1, side * 0.35, -1.15])
    foot = np.array([rng.normal(0, 0.3), side * 0.35, -1.75])
    thigh = Limb(BODY, [(0, side * 0.3, -0.6, 0.45), _joint(hock, 0.14)])
    shank = Limb(HORN, [_joint(hock, 0.07), _joint(foot, 0.07), _joint(foot + 0.4 * FORWARD, 0.05)])
    return [thigh, shank]


def _face(head: Array, gaze: Array, radius: float, bill_length: float, bill_tip_radius: float) -> list[Limb]:
    bill_root = _joint(head + 0.8 * radius * gaze, 0.5 * radius)
    bill_tip = _joint(head + bill_length * gaze - [0, 0, 0.08], bill_tip_radius)
    limbs = [Limb(NECK, [_joint(head, radius)]), Limb(HORN, [bill_root, bill_tip])]
    sideways = np.cross(gaze, [0, 0, 0.8 * radius])
    for side in (-1, 1):
        eye = head + 0.1 * gaze + side * sideways + [0, 0, 0.06]
        limbs.append(Limb(EYE, [_joint(eye, 0.05)]))
    return limbs


def _gaze(rng: Rng, deviation: float) -> Array:
    """Returns the level direction in which she looks, at a random angle from straight ahead."""
    return np.append(rotation_matrix(rng.normal(0, deviation))[:, 0], 0)


def _joint(position: Array, radius: float) -> Joint:
    return position[0], position[1], position[2], radius
