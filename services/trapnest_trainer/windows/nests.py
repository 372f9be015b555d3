"""Windows for a model that watches nests: on generated scenes and on photos, as nest crops and as whole pictures."""

import math

import numpy as np

from trapnest.labels import kind_of
from trapnest_trainer.augment import frame
from trapnest_trainer.examples import Example, Random, log_uniform
from trapnest_trainer.photos import Photo
from trapnest_trainer.scenes.stock import Stock
from trapnest_trainer.scenes.studio import Roles, Studio
from trapnest_trainer.syllabus import Syllabus
from trapnest_trainer.windows.base import Focus, Size, Windows, in_strides

SHAPES = ((1, 1), (5 / 6, 5 / 6), (1, 1), (7 / 6, 7 / 6), (1, 1), (5 / 3, 3 / 2))  # as shares of a nest crop's side
ON_A_BOX = 0.8  # of windows; the rest fall anywhere
BORROWED_PLACES = 0.3  # of those on a box in a real picture
SCENE_SCALE = 0.95
CLOSE_UPS, CLOSE_UP_ZOOM = 0.25, (1.3, 2.8)  # detection enlarges whatever may be an egg, crumbs and droppings too
MAX_BOX_WINDOWS = 1.05
AS_NEST_CROP = 0.45  # of windows on a box in a real picture; the rest are at the scale of the whole picture


class NestWindows(Windows):
    def __init__(self, syllabus: Syllabus, random: Random) -> None:
        super().__init__(syllabus, random)
        roles = Roles.among(syllabus.album.classes)
        uses = syllabus.recipe.scene_uses
        self._scenes = roles and Stock(Studio(syllabus.album, roles, random).scene, uses, 1200, random)

    def sizes(self) -> list[Size]:
        return [in_strides(self._syllabus.form.crop_px, shape) for shape in SHAPES]

    def draw(self, size: Size, photo: Photo | None = None) -> tuple[Example, Example | None]:
        random, album, form = self._random, self._syllabus.album, self._syllabus.form
        framing = self._syllabus.recipe.framing
        scene = self._scenes and random.random() < self._syllabus.scene_share and self._scenes.take()
        if scene:
            is_close_up = random.random() < CLOSE_UPS
            focus = self._focus(scene) if random.random() < (ON_A_BOX / 2 if is_close_up else ON_A_BOX) else None
            scale = max(SCENE_SCALE, *(size / scene.size)) * (log_uniform(random, *CLOSE_UP_ZOOM) if is_close_up else 1)
            return frame(scene, scale, focus.corners if focus else None, size, framing, random), None
        example = (photo or album.pick(random)).load()
        focus = self._focus(self._guide(example)) if random.random() < ON_A_BOX else None
        if focus and random.random() < AS_NEST_CROP:
            crop_scale = form.crop_px / min(self._nest_px(focus), example.size.max())
            return frame(example, crop_scale, focus.corners, size, framing, random), None
        scale = self._whole_scale(example)
        if focus:  # a window inside a bird teaches nothing
            scale *= min(1, MAX_BOX_WINDOWS * (size / scale / (focus.corners[2:] - focus.corners[:2])).min())
        return frame(example, scale, focus.corners if focus else None, size, framing, random), example

    def _guide(self, example: Example) -> Example:
        """Whose boxes to look at. A camera is fixed, so those of its other pictures lead to this one's empty nests."""
        if len(example.kinds) and self._random.random() > BORROWED_PLACES:
            return example
        other = self._syllabus.album.pick(self._random).load()
        return other if np.allclose(other.size, example.size, rtol=0.05) else example

    def _nest_px(self, focus: Focus) -> float:
        """Labels do not say where the nests are. One is about as large as a bird, or 3 to 14 eggs across."""
        spans = (3, 14) if kind_of(self._syllabus.album.classes[focus.kind]) == "egg" else (0.9, 3)
        return math.sqrt((focus.corners[2:] - focus.corners[:2]).prod()) * log_uniform(self._random, *spans)
