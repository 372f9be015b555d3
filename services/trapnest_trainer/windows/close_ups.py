"""Windows for a model that learns from portraits, of wild birds say, and must then watch a whole field.

Photographers come close to one bird, and press the button only when she is there. Left at that, a network finds a bird
in every bush, takes a flock for one, and calls whatever is small by the commonest name. So it is also shown the
portraits' empty margins, the portraits from afar, birds from several side by side, and whole flocks of cut-outs.
"""

from dataclasses import replace

import cv2
import numpy as np

from trapnest.pixels import Image
from trapnest.vision.native import resize
from trapnest_trainer.augment import frame
from trapnest_trainer.examples import Example, Random, log_uniform, turning
from trapnest_trainer.photos import Photo
from trapnest_trainer.scenes import cutouts
from trapnest_trainer.scenes.flocks import draw_flock
from trapnest_trainer.scenes.paint import Sprite
from trapnest_trainer.scenes.stock import Stock
from trapnest_trainer.syllabus import Syllabus
from trapnest_trainer.windows.base import WHOLE_SHAPES, Size, Windows, in_strides

FLOCKS = 0.25  # of windows
EMPTY, FROM_AFAR = 0.12, 0.4  # of the rest
FARTHEST = 5
IN_COMPANY, MOST_COMPANIONS = 0.35, 3
MOST_HIDDEN = 0.18  # of a box, by each companion
SMALLEST_COMPANION_PX = 16
NARROWEST_MARGIN_PX = 32
MARGIN_ZOOM = (0.7, 4)  # against the scale of the whole picture
TRIES = 10
ENLARGED, ENLARGED_FROM_PX = 0.45, (20, 70)  # the guard's close-up of a far bird is enlarged from this few pixels


class CloseUpWindows(Windows):
    def __init__(self, syllabus: Syllabus, random: Random) -> None:
        super().__init__(syllabus, random)
        self._cutouts = Stock(self._cut_a_bird, 4, 300, random)

    def sizes(self) -> list[Size]:
        return [in_strides(self._syllabus.form.whole_px, shape) for shape in WHOLE_SHAPES]

    def draw(self, size: Size, photo: Photo | None = None) -> tuple[Example, Example | None]:
        random = self._random
        if photo is None and random.random() < FLOCKS and (ground := self._backdrop(size)) is not None:
            return draw_flock(ground, self._cutouts.take, random), None
        example = (photo or self._syllabus.album.pick(random)).load()
        scale, chance = self._whole_scale(example), random.random()
        if chance < EMPTY and (margin := self._margin()):
            example, scale = margin, scale * log_uniform(random, *MARGIN_ZOOM)
        elif chance < EMPTY + FROM_AFAR:
            scale /= log_uniform(random, 1, FARTHEST)
        focus, backdrop = self._focus(example), self._backdrop(size)
        corners = focus.corners if focus else None
        window = frame(example, scale, corners, size, self._syllabus.recipe.framing, random, backdrop)
        if len(window.kinds) and random.random() < IN_COMPANY:
            for _ in range(random.integers(1, MOST_COMPANIONS + 1)):
                window = self._with_a_companion(window)
        return window, None

    def vary(self, window: Example) -> Example:
        random = self._random
        bird_px = window.box_sizes.min() if len(window.kinds) else window.size.min() / 2
        shrink = log_uniform(random, *ENLARGED_FROM_PX) / bird_px
        if shrink < 1 and random.random() < ENLARGED:
            width, height = window.size.astype(int).tolist()
            small = resize(window.image, max(round(width * shrink), 8), max(round(height * shrink), 8))
            window = replace(window, image=resize(small, width, height))
        return super().vary(window)

    def _cut_a_bird(self) -> tuple[Sprite, int] | None:
        example = self._syllabus.album.pick(self._random).load()
        if not len(example.kinds):
            return None
        kind = int(self._random.choice(example.kinds))
        box = cutouts.lone_box(example, kind, self._random)
        bird = None if box is None else cutouts.cut_bird(example, box)
        return (bird, kind) if bird else None

    def _with_a_companion(self, window: Example) -> Example:
        """Another picture's bird is set down near one of this window's, hiding little of any."""
        random, other = self._random, self._syllabus.album.pick(self._random).load()
        if len(other.kinds) != 1:  # her neighbours would come along unlabelled
            return window
        sides = other.corners[0, 2:] - other.corners[0, :2]
        neighbour = random.choice(window.corners).reshape(2, 2)
        reach_px = (neighbour[1] - neighbour[0]).max() * log_uniform(random, 0.35, 1.1)
        scale = min(reach_px / sides.max(), (window.size / sides).min() * 0.6)
        size, areas = np.maximum(sides * scale, 1).astype(int), window.box_sizes**2
        for _ in range(TRIES):
            corner = random.uniform(neighbour[0] - size, neighbour[1]).clip(0, window.size - size).astype(int)
            low, high = np.maximum(window.corners[:, :2], corner), np.minimum(window.corners[:, 2:], corner + size)
            if size.min() >= SMALLEST_COMPANION_PX and ((high - low).clip(0).prod(1) < MOST_HIDDEN * areas).all():
                linear = np.diag([scale * random.choice((-1, 1)), scale])
                bird = other.window(other.corners[0].reshape(2, 2).mean(0), linear, (size[0], size[1]))
                _blend(window.image[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]], bird.image)
                corners = np.vstack([window.corners, [*corner, *(corner + size)]])
                return replace(window, corners=corners, kinds=np.append(window.kinds, other.kinds))
        return window

    def _margin(self) -> Example | None:
        """What lies to one side of all of some picture's boxes."""
        for _ in range(TRIES):
            example = self._syllabus.album.pick(self._random).load()
            image, sides = example.image, [example.image]
            if len(example.kinds):
                (left, top), (right, bottom) = example.corners[:, :2].min(0), example.corners[:, 2:].max(0)
                sides = [image[:, : int(left)], image[: int(top)], image[:, int(right) :], image[int(bottom) :]]
            side = sides[self._random.integers(len(sides))]
            if min(side.shape[:2]) >= NARROWEST_MARGIN_PX:
                return Example(np.ascontiguousarray(side), example.corners[:0], example.kinds[:0])
        return None

    def _backdrop(self, size: Size) -> Image | None:
        """A margin, mirrored until it fills the window."""
        if not (margin := self._margin()):
            return None
        linear = turning(self._random.normal(0, 0.3)) * log_uniform(self._random, 0.5, 2)
        matrix = np.column_stack([linear, -linear @ (self._random.random(2) * margin.size)])
        return np.asarray(cv2.warpAffine(margin.image, matrix, size, borderMode=cv2.BORDER_REFLECT), np.uint8)


def _blend(ground: Image, patch: Image) -> None:
    """The patch fades out towards its edges, which would otherwise give the bird away."""
    down, across = (np.minimum((1 - np.abs(np.linspace(-1, 1, side))) * 8, 1) for side in patch.shape[:2])
    cover = np.outer(down, across).astype(np.float32)
    ground[:] = cv2.blendLinear(patch, np.ascontiguousarray(ground), cover, 1 - cover)
