"""Composes flocks of wild birds, near and far, standing and flying, from birds that were cut out of portraits."""

from collections.abc import Callable

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.arrays import Array
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.lighting import DirectionalLight
from trapnest_trainer.scenes.noise import fractal_noise, value_noise
from trapnest_trainer.scenes.sprites import RgbaSprite, trimmed_sprite

SKY_COLOURS = ((235, 190, 140), (220, 160, 100), (225, 222, 220), (190, 180, 175), (170, 200, 235))
CLOUD_GREY = 240
MIN_BIRD_PX = 18
MAX_BIRDS = 14
FLYING_CHANCE = 0.35  # of flocks
SKY_CHANCE = 0.6  # of flying flocks; the others are seen against the ground
OPEN_WINGS_CHANCE = 0.12  # of birds on the ground
FLYING_TILT = 0.45  # the deviation of a bird's angle
STANDING_TILT = 0.1
WING_FEATHERS = 22
WRIST_SHARE = 0.65  # of a wing's span; the last feather grows from there, and points straight out


def draw_flock(ground: Image, next_bird: Callable[[], tuple[RgbaSprite, int] | None], rng: Rng) -> TrainingSample:
    """Draws a flock on the ground, or in flight. `next_bird` gives a cut-out and its class."""
    is_flying = chance(rng, FLYING_CHANCE)
    backdrop = ground
    if is_flying and chance(rng, SKY_CHANCE):
        backdrop = _sky(ground.shape, rng)
    canvas = SceneCanvas(TrainingSample.background(backdrop), DirectionalLight.random(rng))
    size = np.array(canvas.shape[::-1])
    length_px = rng.triangular(0.08, 0.18, 0.6) * size.min()
    for position in _positions(size, length_px, rng):
        if cutout := next_bird():
            bird, class_id = cutout
            _add_bird(canvas, bird, class_id, position, length_px, is_flying, rng)
    return canvas.to_sample()


def _positions(size: Array, length_px: float, rng: Rng) -> Array:
    """Returns the centres of a cluster of birds, the farthest first."""
    most = int(np.clip(1.6 * size.min() / length_px, 2, MAX_BIRDS))
    count = rng.integers(1, most + 1)
    spread_px = np.minimum(length_px * np.sqrt(count) * rng.uniform((0.3, 0.1), (0.9, 0.6)), size / 3)
    positions = rng.uniform(0.3, 0.7, 2) * size + rng.normal(0, spread_px, (count, 2))
    return np.asarray(positions[np.argsort(positions[:, 1])])


def _add_bird(
    canvas: SceneCanvas, bird: RgbaSprite, class_id: int, position: Array, length_px: float, is_flying: bool, rng: Rng
) -> None:
    if is_flying or chance(rng, OPEN_WINGS_CHANCE):
        bird = _with_open_wings(bird, rng)
    own_px = max(length_px * log_uniform(rng, 0.75, 1.3), MIN_BIRD_PX)
    angle = rng.normal(0, FLYING_TILT if is_flying else STANDING_TILT)
    bird = bird.transformed(own_px, angle, mirror=chance(rng, 0.5))
    if not is_flying:
        feet = position + np.array([0, 0.35 * len(bird.alpha)])
        flattened = bird.alpha[::4]
        canvas.drop_shadow(flattened, feet, softness_px=0.05 * own_px, darkness=rng.uniform(0, 0.5))
    canvas.paste(bird.tinted(log_uniform(rng, 0.6, 1.15)), position, class_id)


def _sky(shape: tuple[int, ...], rng: Rng) -> Image:
    sky = modulate(random_colour(rng, SKY_COLOURS), 1 + 0.05 * value_noise(rng, shape, 300))
    cloud_cover = (fractal_noise(rng, shape, 120, persistence=0.45) - rng.uniform(0, 2)).clip(0, 1)
    return np.asarray(cv2.convertScaleAbs(sky + modulate(CLOUD_GREY - sky, cloud_cover)), np.uint8)


def _with_open_wings(bird: RgbaSprite, rng: Rng) -> RgbaSprite:
    """Draws two wings on her. Few portraits show flight, so open wings would be learnt as the mark of some species."""
    margin_px = max(bird.alpha.shape) * 3 // 4
    colour = _padded(bird.colour, margin_px)
    alpha = _padded(bird.alpha, margin_px)
    from_outline_px = cv2.distanceTransform((alpha > 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    _, body_radius_px, _, (x, y) = cv2.minMaxLoc(from_outline_px)
    is_deep_in_body = from_outline_px > 0.4 * body_radius_px

    patch_px = max(int(body_radius_px), 2)
    back = cv2.getRectSubPix(colour, (patch_px, patch_px), (x, y - body_radius_px / 3))
    plumage = cv2.resize(back, alpha.shape[::-1]) * log_uniform(rng, 0.5, 1)
    raised = rng.normal(-np.pi / 2, 0.5)
    beside_or_opposite = rng.choice((raised + rng.normal(0, 0.6), -raised))
    for angle in (raised, beside_or_opposite):
        span_px = min(body_radius_px * rng.uniform(3, 5.5), margin_px)
        wing = _wing(alpha.shape, np.array([x, y]), angle, span_px, rng)
        is_wing = wing > 0
        wing_alpha = np.where(is_wing, 1 - np.where(is_deep_in_body, alpha, 0), 0)
        colour = colour + modulate(modulate(plumage, wing) - colour, wing_alpha)
        alpha = np.maximum(alpha, cv2.blur(is_wing.astype(np.float32), (2, 2)))
    return trimmed_sprite(colour, alpha)


def _padded(image: Array, margin_px: int) -> Array:
    return cv2.copyMakeBorder(image, margin_px, margin_px, margin_px, margin_px, cv2.BORDER_CONSTANT)


def _wing(shape: tuple[int, ...], shoulder: Array, angle: float, span_px: float, rng: Rng) -> Array:
    """Returns the brightness of a row of feathers that fan out towards the tip, and zero around it."""
    wing = np.zeros(shape, np.float32)
    sweep_sign = rng.choice((-1, 1))
    feather_px = span_px * rng.uniform(0.28, 0.42)
    thickness = max(int(span_px * 0.06), 1)
    for along in np.linspace(0, WRIST_SHARE, WING_FEATHERS):
        root = shoulder + along * span_px * np.array([np.cos(angle), np.sin(angle)])
        heading = angle + sweep_sign * 1.5 * (1 - (along / WRIST_SHARE) ** 3)
        tip = root + feather_px * np.array([np.cos(heading), np.sin(heading)])
        cv2.line(wing, root.astype(int).tolist(), tip.astype(int).tolist(), rng.uniform(0.7, 1.15), thickness)
    return wing
