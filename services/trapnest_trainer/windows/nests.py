"""Samples windows for a model that watches nests, from synthetic scenes and from photos.

Detection sees both crops of single nests and whole pictures, so windows on photos come at both scales.
"""

import math

import numpy as np

from trapnest.labels import kind_of
from trapnest_trainer.arrays import Size, box_sides
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.generator import NestSceneGenerator, SceneClasses
from trapnest_trainer.scenes.reuse_pool import ReusePool
from trapnest_trainer.windows.base import FocusBox, SampledWindow, WindowSampler, window_sizes

SHAPES = ((1, 1), (5 / 6, 5 / 6), (1, 1), (7 / 6, 7 / 6), (1, 1), (5 / 3, 3 / 2))  # as shares of a nest crop's side
FOCUS_CHANCE = 0.8  # of windows, which are cut around a box; the rest fall anywhere
BORROWED_FOCUS_CHANCE = 0.3  # of those on a photo, which take the box from another photo
NEST_CROP_CHANCE = 0.45  # of those on a photo, too; the rest are at the scale of the whole picture
MAX_BOX_SHARE = 1.05  # of a window's side, since a window inside a bird teaches nothing
SAME_CAMERA_TOLERANCE = 0.05  # pictures whose sizes differ by less may be of one camera
NEST_SIZE_IN_EGGS = (3, 14)  # labels do not say where the nests are, so a nest's size is guessed from a box
NEST_SIZE_IN_BIRDS = (0.9, 3)

SCENE_POOL_CAPACITY = 1200  # about 330 MB
MIN_SCENE_SCALE = 0.95
SCENE_CLOSE_UP_CHANCE = 0.25  # detection enlarges whatever may be an egg, crumbs and droppings too
SCENE_CLOSE_UP_ZOOM = (1.3, 2.8)
SCENE_CLOSE_UP_FOCUS_CHANCE = FOCUS_CHANCE / 2


class NestSampler(WindowSampler):
    """The sampler for training sets that have a class for eggs."""

    def __init__(self, config: TrainConfig, rng: Rng) -> None:
        super().__init__(config, rng)
        self._scenes: ReusePool[TrainingSample] | None = None
        if classes := SceneClasses.among(config.training_set.classes):
            generator = NestSceneGenerator(config.training_set, classes, rng)
            self._scenes = ReusePool(
                generator.generate, rng, mean_uses=config.recipe.windows_per_scene, capacity=SCENE_POOL_CAPACITY
            )

    def sizes(self) -> list[Size]:
        return window_sizes(self._config.model_format.crop_px, SHAPES)

    def sample(self, size: Size, image: TrainingImage | None = None) -> SampledWindow:
        if self._scenes and chance(self._rng, self._config.scene_share) and (scene := self._scenes.take()):
            return SampledWindow(self._scene_window(scene, size))
        return self._photo_window(self._load(image), size)

    def _scene_window(self, scene: TrainingSample, size: Size) -> TrainingSample:
        rng = self._rng
        is_close_up = chance(rng, SCENE_CLOSE_UP_CHANCE)
        focus = None
        if chance(rng, SCENE_CLOSE_UP_FOCUS_CHANCE if is_close_up else FOCUS_CHANCE):
            focus = self._random_focus(scene)
        filling_scale = (size / scene.size).max()
        scale = max(MIN_SCENE_SCALE, filling_scale)
        if is_close_up:
            scale *= log_uniform(rng, *SCENE_CLOSE_UP_ZOOM)
        return self._cut(scene, scale, focus, size)

    def _photo_window(self, photo: TrainingSample, size: Size) -> SampledWindow:
        focus = None
        if chance(self._rng, FOCUS_CHANCE):
            focus = self._random_focus(self._focus_source(photo))
        if focus and chance(self._rng, NEST_CROP_CHANCE):
            nest_px = min(self._guess_nest_px(focus), photo.size.max())
            return SampledWindow(self._cut(photo, self._config.model_format.crop_px / nest_px, focus, size))
        scale = self._whole_scale(photo)
        if focus:
            boxes_per_window = (size / scale / box_sides(focus.corners)).min()
            scale *= min(1, MAX_BOX_SHARE * boxes_per_window)
        return SampledWindow(self._cut(photo, scale, focus, size), whole=photo)

    def _focus_source(self, photo: TrainingSample) -> TrainingSample:
        """Returns the photo whose boxes to aim at. A camera is fixed, so another's lead to this one's empty nests."""
        if photo.has_boxes and not chance(self._rng, BORROWED_FOCUS_CHANCE):
            return photo
        other = self._load()
        is_same_camera = np.allclose(other.size, photo.size, rtol=SAME_CAMERA_TOLERANCE)
        return other if is_same_camera else photo

    def _guess_nest_px(self, focus: FocusBox) -> float:
        is_egg = kind_of(self._training_set.classes[focus.class_id]) == "egg"
        size_range = NEST_SIZE_IN_EGGS if is_egg else NEST_SIZE_IN_BIRDS
        box_px = math.sqrt(box_sides(focus.corners).prod())
        return box_px * log_uniform(self._rng, *size_range)
