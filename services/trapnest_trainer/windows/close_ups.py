"""Samples windows for a model that is trained on portraits, of wild birds say, and must then watch a whole field.

Photographers come close to one bird, and press the button only when she is there. Left at that, a network finds a bird
in every bush, takes a flock for one, and calls whatever is small by the commonest name. So it is also shown the
portraits' empty margins, the portraits from afar, and by copy-paste augmentation birds in company and whole flocks.
"""

from dataclasses import replace

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest.vision.native import resize
from trapnest_trainer.arrays import Array, Size, box_centre, box_sides, rotation_matrix
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes import cutouts
from trapnest_trainer.scenes.flocks import draw_flock
from trapnest_trainer.scenes.reuse_pool import ReusePool
from trapnest_trainer.scenes.sprites import RgbaSprite
from trapnest_trainer.windows.base import WHOLE_SHAPES, SampledWindow, WindowSampler, window_sizes

FLOCK_CHANCE = 0.25  # of windows
EMPTY_CHANCE = 0.12  # of the rest
FAR_CHANCE = 0.4  # of the rest, too
MAX_DISTANCE_FACTOR = 5  # a far bird is shrunk by up to this
MARGIN_ZOOM_RANGE = (0.7, 4)  # against the scale of the whole picture
MIN_MARGIN_PX = 32  # a narrower strip shows no scenery
COMPANY_CHANCE = 0.35  # of windows with a bird
MAX_COMPANIONS = 3
COMPANION_SIZE_RANGE = (0.35, 1.1)  # against her neighbour
MAX_COMPANION_SHARE = 0.6  # of the window's side
MIN_COMPANION_PX = 16
MAX_HIDDEN_SHARE = 0.18  # of a box, by each companion
MAX_ATTEMPTS = 10  # to find a margin, or a place for a companion
LOW_RESOLUTION_CHANCE = 0.45  # the guard's close-up of a far bird is enlarged from few pixels
LOW_RESOLUTION_BIRD_PX = (20, 70)
MIN_LOW_RESOLUTION_PX = 8
FEATHER_SHARE = 1 / 8  # of a pasted patch's half-side


class CloseUpSampler(WindowSampler):
    """The sampler for training sets of portraits."""

    def __init__(self, config: TrainConfig, rng: Rng) -> None:
        super().__init__(config, rng)
        self._cutouts = ReusePool(self._cut_out_bird, rng, mean_uses=4, capacity=300)

    def sizes(self) -> list[Size]:
        return window_sizes(self._config.model_format.whole_px, WHOLE_SHAPES)

    def sample(self, size: Size, image: TrainingImage | None = None) -> SampledWindow:
        rng = self._rng
        if image is None and chance(rng, FLOCK_CHANCE):
            ground = self._backdrop(size)
            if ground is not None:
                return SampledWindow(draw_flock(ground, self._cutouts.take, rng))
        sample, scale = self._choose_view(self._load(image))
        focus = self._random_focus(sample)
        window = self._cut(sample, scale, focus, size, self._backdrop(size))
        if window.has_boxes and chance(rng, COMPANY_CHANCE):
            for _ in range(rng.integers(1, MAX_COMPANIONS + 1)):
                window = self._add_companion(window)
        return SampledWindow(window)

    def augment(self, window: TrainingSample) -> TrainingSample:
        """Also lowers the resolution of some windows, until their smallest bird has only a few pixels."""
        bird_px = window.box_sizes.min() if window.has_boxes else window.size.min() / 2
        scale = log_uniform(self._rng, *LOW_RESOLUTION_BIRD_PX) / bird_px
        if scale < 1 and chance(self._rng, LOW_RESOLUTION_CHANCE):
            height, width = window.image.shape[:2]
            small_width = max(round(width * scale), MIN_LOW_RESOLUTION_PX)
            small_height = max(round(height * scale), MIN_LOW_RESOLUTION_PX)
            small = resize(window.image, small_width, small_height)
            window = replace(window, image=resize(small, width, height))
        return super().augment(window)

    def _choose_view(self, portrait: TrainingSample) -> tuple[TrainingSample, Array]:
        """Returns what to cut from, and at which scale: an empty margin, the portrait from afar, or as it is."""
        scale = self._whole_scale(portrait)
        draw = self._rng.random()
        if draw < EMPTY_CHANCE and (margin := self._empty_margin()):
            return margin, scale * log_uniform(self._rng, *MARGIN_ZOOM_RANGE)
        if draw < EMPTY_CHANCE + FAR_CHANCE:
            return portrait, scale / log_uniform(self._rng, 1, MAX_DISTANCE_FACTOR)
        return portrait, scale

    def _cut_out_bird(self) -> tuple[RgbaSprite, int] | None:
        sample = self._load()
        if not sample.has_boxes:
            return None
        class_id = int(self._rng.choice(sample.class_ids))
        box = cutouts.isolated_box(sample, class_id, self._rng)
        if box is None:
            return None
        bird = cutouts.cut_out_bird(sample, box)
        if bird is None:
            return None
        return bird, class_id

    def _add_companion(self, window: TrainingSample) -> TrainingSample:
        """Pastes another picture's bird near one of this window's, if there is a place where she hides little."""
        rng = self._rng
        source = self._load()
        if len(source.class_ids) != 1:  # her neighbours would come along unlabelled
            return window
        (source_box,) = source.corners
        source_sides = box_sides(source_box)
        neighbour = rng.choice(window.corners)
        length_px = box_sides(neighbour).max() * log_uniform(rng, *COMPANION_SIZE_RANGE)
        scale = min(length_px / source_sides.max(), (window.size / source_sides).min() * MAX_COMPANION_SHARE)
        size = np.maximum(source_sides * scale, 1).astype(int)
        box = self._free_place(window, neighbour, size)
        if box is None:
            return window
        linear = np.diag([scale * rng.choice((-1, 1)), scale])
        bird = source.window(box_centre(source_box), linear, (size[0], size[1]))
        left, top, right, bottom = box
        _paste_feathered(window.image[top:bottom, left:right], bird.image)
        corners = np.vstack([window.corners, box])
        return replace(window, corners=corners, class_ids=np.append(window.class_ids, source.class_ids))

    def _free_place(self, window: TrainingSample, neighbour: Array, size: Array) -> Array | None:
        """Returns the corners of a box of this size that touches the neighbour, and hides little of any bird."""
        areas = window.box_sizes**2
        for _ in range(MAX_ATTEMPTS):
            top_left = self._rng.uniform(neighbour[:2] - size, neighbour[2:]).clip(0, window.size - size).astype(int)
            bottom_right = top_left + size
            shared_sides = np.minimum(window.corners[:, 2:], bottom_right) - np.maximum(window.corners[:, :2], top_left)
            hides_little = (shared_sides.clip(0).prod(1) < MAX_HIDDEN_SHARE * areas).all()
            if hides_little and size.min() >= MIN_COMPANION_PX:
                return np.concatenate([top_left, bottom_right])
        return None

    def _empty_margin(self) -> TrainingSample | None:
        """Returns what lies to one side of all the boxes of some picture."""
        for _ in range(MAX_ATTEMPTS):
            margins = _margins(self._load())
            margin = margins[self._rng.integers(len(margins))]
            if min(margin.shape[:2]) >= MIN_MARGIN_PX:
                return TrainingSample.background(np.ascontiguousarray(margin))
        return None

    def _backdrop(self, size: Size) -> Image | None:
        """Returns an empty margin, turned, scaled and mirrored until it fills the window."""
        margin = self._empty_margin()
        if margin is None:
            return None
        linear = rotation_matrix(self._rng.normal(0, 0.3)) * log_uniform(self._rng, 0.5, 2)
        origin = self._rng.random(2) * margin.size
        matrix = np.column_stack([linear, -linear @ origin])
        return np.asarray(cv2.warpAffine(margin.image, matrix, size, borderMode=cv2.BORDER_REFLECT), np.uint8)


def _margins(sample: TrainingSample) -> list[Image]:
    image = sample.image
    if not sample.has_boxes:
        return [image]
    left, top = sample.corners[:, :2].min(0).astype(int)
    right, bottom = sample.corners[:, 2:].max(0).astype(int)
    return [image[:, :left], image[:top], image[:, right:], image[bottom:]]


def _paste_feathered(target: Image, patch: Image) -> None:
    """Blends the patch in, fading it out towards its edges, which would otherwise give the bird away."""
    height, width = patch.shape[:2]
    alpha = np.outer(_feather(height), _feather(width)).astype(np.float32)
    target[:] = cv2.blendLinear(patch, np.ascontiguousarray(target), alpha, 1 - alpha)


def _feather(length_px: int) -> Array:
    distance_from_edge = 1 - np.abs(np.linspace(-1, 1, length_px))
    return np.asarray(np.minimum(distance_from_edge / FEATHER_SHARE, 1))
