"""Groups of wild birds, near and far, standing and flying, made of birds that were cut from portraits."""

from collections.abc import Callable

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest_trainer.examples import Example, Floats, Random, log_uniform
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.paint import Light, Sprite, any_colour, clouds, fractal, lit, trimmed

SKY_COLOURS = ((235, 190, 140), (220, 160, 100), (225, 222, 220), (190, 180, 175), (170, 200, 235))
SMALLEST_PX = 18
MOST_BIRDS = 14
FLYING = 0.35  # of flocks
WINGS_OPEN = 0.12  # of birds on the ground


def draw_flock(ground: Image, next_bird: Callable[[], tuple[Sprite, int] | None], random: Random) -> Example:
    """`next_bird` gives a cut-out and its class."""
    flying = random.random() < FLYING
    backdrop = _sky(ground.shape, random) if flying and random.random() < 0.6 else ground
    canvas = Canvas(Example(backdrop, np.zeros((0, 4)), np.zeros(0, np.int64)), Light.any(random))
    size = np.array(canvas.shape[::-1])
    length_px = random.triangular(0.08, 0.18, 0.6) * size.min()
    count = random.integers(1, int(np.clip(1.6 * size.min() / length_px, 2, MOST_BIRDS)) + 1)
    spread_px = np.minimum(length_px * np.sqrt(count) * random.uniform((0.3, 0.1), (0.9, 0.6)), size / 3)
    places = random.uniform(0.3, 0.7, 2) * size + random.normal(0, spread_px, (count, 2))
    for place in places[np.argsort(places[:, 1])]:
        if (found := next_bird()) is None:
            continue
        bird, kind = found
        if flying or random.random() < WINGS_OPEN:
            bird = _with_open_wings(bird, random)
        own_px = max(length_px * log_uniform(random, 0.75, 1.3), SMALLEST_PX)
        posed = bird.posed(own_px, random.normal(0, 0.45 if flying else 0.1), random.random() < 0.5)
        if not flying:
            feet = place + np.array([0, 0.35 * len(posed.alpha)])
            canvas.shadow(posed.alpha[::4], feet, 0.05 * own_px, random.uniform(0, 0.5))
        canvas.paste(posed.tinted(log_uniform(random, 0.6, 1.15)), place, kind)
    return canvas.finish()


def _sky(shape: tuple[int, ...], random: Random) -> Image:
    sky = lit(any_colour(random, SKY_COLOURS), 1 + 0.05 * clouds(random, shape, 300))
    cloud = (fractal(random, shape, 120, 0.45) - random.uniform(0, 2)).clip(0, 1)
    return np.asarray(cv2.convertScaleAbs(sky + lit(240 - sky, cloud)), np.uint8)


def _with_open_wings(bird: Sprite, random: Random) -> Sprite:
    """Few portraits show a bird in flight. Without these, open wings would be learnt as the mark of some species."""
    margin = max(bird.alpha.shape) * 3 // 4
    colour, alpha = (cv2.copyMakeBorder(layer, *(margin,) * 4, cv2.BORDER_CONSTANT) for layer in bird)
    depth = cv2.distanceTransform((alpha > 0.5).astype(np.uint8), cv2.DIST_L2, 3)
    _, body_px, _, (x, y) = cv2.minMaxLoc(depth)
    back = cv2.getRectSubPix(colour, (max(int(body_px), 2),) * 2, (x, y - body_px / 3))
    plumage = cv2.resize(back, alpha.shape[::-1]) * log_uniform(random, 0.5, 1)
    raised = random.normal(-np.pi / 2, 0.5)
    for angle in (raised, random.choice((raised + random.normal(0, 0.6), -raised))):
        wing = _wing(alpha.shape, np.array([x, y]), angle, min(body_px * random.uniform(3, 5.5), margin), random)
        cover = (wing > 0) * (1 - alpha * (depth > 0.4 * body_px))
        colour = colour + lit(lit(plumage, wing) - colour, cover)
        alpha = np.maximum(alpha, cv2.blur((wing > 0).astype(np.float32), (2, 2)))
    return trimmed(colour, alpha)


def _wing(shape: tuple[int, ...], shoulder: Floats, angle: float, span_px: float, random: Random) -> Floats:
    """The brightness of a row of feathers that fan out towards the tip, and zero around it."""
    wing = np.zeros(shape, np.float32)
    sweep = random.choice((-1, 1))
    chord_px = span_px * random.uniform(0.28, 0.42)
    for along in np.linspace(0, 0.65, 22):
        root = shoulder + along * span_px * np.array([np.cos(angle), np.sin(angle)])
        heading = angle + sweep * 1.5 * (1 - (along / 0.65) ** 3)
        tip = root + chord_px * np.array([np.cos(heading), np.sin(heading)])
        thickness = max(int(span_px * 0.06), 1)
        cv2.line(wing, root.astype(int).tolist(), tip.astype(int).tolist(), random.uniform(0.7, 1.15), thickness)
    return wing
