"""Real birds and eggs, cut from the training pictures to be pasted elsewhere."""

import cv2
import numpy as np

from trapnest_trainer.examples import Example, Floats, Random
from trapnest_trainer.scenes.paint import Sprite, trimmed

MARGIN = 1.25
MIN_BOX_PX = 18
MIN_BIRD_PX = 110  # a smaller bird, enlarged, is a smooth blot that could as well be an egg
SEGMENTED_PX = 72  # GrabCut's time grows with the area
BIRD_PX, EGG_PX = 224, 64
MIN_OVALNESS = 0.9  # the IoU of an egg's outline with the ellipse fitted to it
BIRD_FILL = (0.35, 0.8)  # of her box; outside this range GrabCut has lost her or kept the floor
MIN_BIRD_SPAN = 0.8  # of each side of her box
MIN_FEATHERING = 2  # grey levels; a burnt-out or black bird, pasted, is only a flat blot


def lone_box(example: Example, kind: int, random: Random) -> Floats | None:
    """A box of this class that is large enough, and that neither the picture's edge nor another box cuts."""
    corners = example.corners
    shared = np.minimum(corners[:, None, 2:], corners[:, 2:]) - np.maximum(corners[:, None, :2], corners[:, :2])
    alone = shared.clip(0).prod(2).sum(1) < 1.1 * example.box_sizes**2
    inside = (corners[:, :2] > 1).all(1) & (corners[:, 2:] < example.size - 1).all(1)
    usable = corners[alone & inside & (example.kinds == kind) & (example.box_sizes >= MIN_BOX_PX)]
    return random.choice(usable) if len(usable) else None


def cut_egg(example: Example, box: Floats) -> Sprite | None:
    colour, mask, _ = _segment(example, box, EGG_PX)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if len(outlines) != 1 or len(outlines[0]) < EGG_PX:
        return None
    oval = cv2.ellipse(np.zeros_like(mask), cv2.fitEllipse(outlines[0]), 1, -1)
    if (oval & mask).sum() < MIN_OVALNESS * (oval | mask).sum():
        return None
    return trimmed(colour, cv2.blur(cv2.erode(oval, np.ones((3, 3))).astype(np.float32), (2, 2)))


def cut_bird(example: Example, box: Floats) -> Sprite | None:
    if (box[2:] - box[:2]).max() < MIN_BIRD_PX:
        return None
    colour, mask, sides = _segment(example, box, BIRD_PX)
    filled = BIRD_FILL[0] < mask.sum() / sides.prod() < BIRD_FILL[1]
    if not filled or (cv2.boundingRect(mask)[2:] < MIN_BIRD_SPAN * sides).any():
        return None
    if np.median(np.abs(cv2.Laplacian(colour[..., 1], cv2.CV_32F))[mask > 0]) < MIN_FEATHERING:
        return None
    return trimmed(colour, cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1))


def plumage(example: Example, box: Floats) -> Floats:
    """The middle of a bird's box, which is nearly always feathers."""
    scale = 2.4 * BIRD_PX / (box[2:] - box[:2])
    return example.window(box.reshape(2, 2).mean(0), np.diag(scale), (BIRD_PX, BIRD_PX)).image.astype(np.float32)


def _segment(example: Example, box: Floats, side_px: int) -> tuple[Floats, Floats, Floats]:
    """The picture around the box, the thing's mask, and the box's size there."""
    sides = box[2:] - box[:2]
    scale = side_px / sides.max()
    width, height = (sides * scale * MARGIN).astype(int) + 4
    image = example.window(box.reshape(2, 2).mean(0), np.eye(2) * scale, (width, height)).image
    shrink = min(SEGMENTED_PX / side_px, 1)
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    xs, ys = (np.abs(np.linspace(-MARGIN, MARGIN, length)) for length in small.shape[1::-1])
    radius = np.hypot(xs, ys[:, None])
    guesses = [np.maximum(xs, ys[:, None]) > 1, radius > 0.9, radius > 0.3]
    marks = np.select(guesses, [cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD], cv2.GC_FGD).astype(np.uint8)
    cv2.grabCut(small, marks, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    outlines = cv2.findContours(marks & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    body = np.zeros(marks.shape, np.float32)
    if outlines:
        cv2.fillPoly(body, [max(outlines, key=cv2.contourArea)], 1)
    mask = cv2.resize(cv2.blur(body, (3, 3)), (width, height)) > 0.55
    return image, mask.astype(np.uint8), sides * scale
