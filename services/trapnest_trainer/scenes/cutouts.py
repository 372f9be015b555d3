"""Cuts real birds and eggs out of the training pictures with GrabCut, for copy-paste augmentation."""

from typing import NamedTuple

import cv2
import numpy as np

from trapnest_trainer.arrays import Array, box_centre, box_sides
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.randomness import Rng
from trapnest_trainer.scenes.sprites import RgbaSprite, trimmed_sprite

CONTEXT_FACTOR = 1.25  # GrabCut is shown this much more than the box, to learn the background from
GRABCUT_PX = 72  # its time grows with the area
GRABCUT_ITERATIONS = 2
MIN_BOX_PX = 18
MAX_SHARED_AREA = 0.1  # of a box, with all the others together
MIN_BIRD_PX = 110  # a smaller bird, enlarged, is a smooth blot that could as well be an egg
BIRD_SPRITE_PX = 224
EGG_SPRITE_PX = 64
MIN_ELLIPSE_IOU = 0.9  # of an egg's mask with the ellipse fitted to it
MIN_BIRD_FILL = 0.35  # of her box; below this GrabCut has lost her
MAX_BIRD_FILL = 0.8  # above this it has kept the floor
MIN_BIRD_SPAN = 0.8  # of each side of her box
MIN_FEATHER_CONTRAST = 2  # grey levels; a burnt-out or black bird, pasted, is only a flat blot
PLUMAGE_ZOOM = 2.4  # the middle of a bird's box, at this zoom, is nearly always feathers


class _Segmentation(NamedTuple):
    """The picture around a box, scaled, with the object's mask."""

    image: Array
    mask: Array
    box_sides_px: Array


def isolated_box(sample: TrainingSample, class_id: int, rng: Rng) -> Array | None:
    """Returns a random box of this class that is large enough, and that neither the edge nor another box cuts."""
    top_left = sample.corners[:, :2]
    bottom_right = sample.corners[:, 2:]
    shared_sides = np.minimum(bottom_right[:, None], bottom_right) - np.maximum(top_left[:, None], top_left)
    shared_areas = shared_sides.clip(0).prod(2).sum(1)  # each box's own area is among them
    is_alone = shared_areas < (1 + MAX_SHARED_AREA) * sample.box_sizes**2
    is_inside = (top_left > 1).all(1) & (bottom_right < sample.size - 1).all(1)
    usable = sample.corners[is_alone & is_inside & (sample.class_ids == class_id) & (sample.box_sizes >= MIN_BOX_PX)]
    if not len(usable):
        return None
    return np.asarray(rng.choice(usable))


def cut_out_egg(sample: TrainingSample, box: Array) -> RgbaSprite | None:
    """Returns the egg in the box, or None if what GrabCut found is not one clean ellipse."""
    image, mask, _ = _segment(sample, box, EGG_SPRITE_PX)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if len(contours) != 1 or len(contours[0]) < EGG_SPRITE_PX:
        return None
    ellipse = cv2.ellipse(np.zeros_like(mask), cv2.fitEllipse(contours[0]), 1, cv2.FILLED)
    if (ellipse & mask).sum() < MIN_ELLIPSE_IOU * (ellipse | mask).sum():
        return None
    without_rim = cv2.erode(ellipse, np.ones((3, 3))).astype(np.float32)
    return trimmed_sprite(image, cv2.blur(without_rim, (2, 2)))


def cut_out_bird(sample: TrainingSample, box: Array) -> RgbaSprite | None:
    """Returns the bird in the box, or None if she is too small or what GrabCut found does not look like her."""
    if box_sides(box).max() < MIN_BIRD_PX:
        return None
    image, mask, sides_px = _segment(sample, box, BIRD_SPRITE_PX)
    fills_box = MIN_BIRD_FILL < mask.sum() / sides_px.prod() < MAX_BIRD_FILL
    spans_box = (cv2.boundingRect(mask)[2:] >= MIN_BIRD_SPAN * sides_px).all()
    if not fills_box or not spans_box:
        return None
    local_contrast = np.abs(cv2.Laplacian(image[..., 1], cv2.CV_32F))
    if np.median(local_contrast[mask > 0]) < MIN_FEATHER_CONTRAST:
        return None
    return trimmed_sprite(image, cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1))


def plumage_patch(sample: TrainingSample, box: Array) -> Array:
    """Returns the middle of a bird's box."""
    scale = PLUMAGE_ZOOM * BIRD_SPRITE_PX / box_sides(box)
    patch = sample.window(box_centre(box), np.diag(scale), (BIRD_SPRITE_PX, BIRD_SPRITE_PX))
    return patch.image.astype(np.float32)


def _segment(sample: TrainingSample, box: Array, longer_side_px: int) -> _Segmentation:
    sides = box_sides(box)
    scale = longer_side_px / sides.max()
    width, height = (sides * scale * CONTEXT_FACTOR).astype(int) + 4
    image = sample.window(box_centre(box), np.eye(2) * scale, (width, height)).image
    shrink = min(GRABCUT_PX / longer_side_px, 1)
    small = cv2.resize(image, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    mask = cv2.resize(cv2.blur(_largest_foreground(small), (3, 3)), (width, height)) > 0.55
    return _Segmentation(image, mask.astype(np.uint8), sides * scale)


def _largest_foreground(image: Array) -> Array:
    """Runs GrabCut, and returns the largest region that it takes for the object, with its holes filled."""
    labels = _initial_grabcut_labels(image)
    background_model = np.zeros((1, 65))
    foreground_model = np.zeros((1, 65))
    unused_rect = (0, 0, 1, 1)
    cv2.setRNGSeed(0)  # GrabCut starts its colour clusters at random, and a seeded run must be repeatable
    cv2.grabCut(
        image, labels, unused_rect, background_model, foreground_model, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK
    )
    is_foreground = labels & 1  # both GC_FGD and GC_PR_FGD are odd
    contours, _ = cv2.findContours(is_foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    region = np.zeros(labels.shape, np.float32)
    if contours:
        cv2.fillPoly(region, [max(contours, key=cv2.contourArea)], 1)
    return region


def _initial_grabcut_labels(image: Array) -> Array:
    """Marks what is outside the box as background and its middle as foreground. Between them, an ellipse decides."""
    height, width = image.shape[:2]
    xs = np.abs(np.linspace(-CONTEXT_FACTOR, CONTEXT_FACTOR, width))  # 1 at the box's edge
    ys = np.abs(np.linspace(-CONTEXT_FACTOR, CONTEXT_FACTOR, height))[:, None]
    radius = np.hypot(xs, ys)
    regions = [np.maximum(xs, ys) > 1, radius > 0.9, radius > 0.3]
    return np.select(regions, [cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD], cv2.GC_FGD).astype(np.uint8)
