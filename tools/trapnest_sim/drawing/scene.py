"""Draws and labels one camera's picture at any moment of its script."""

import random
from collections.abc import Iterator
from functools import lru_cache
from math import cos, dist, pi, sin
from typing import NamedTuple
from zlib import crc32

import cv2
import numpy as np

from trapnest.geometry import Rect
from trapnest.labels import Kind
from trapnest_sim.drawing import barn, figures, motion
from trapnest_sim.drawing.sprite import Pixels, PlacedSprite, RenderedSprite, blur
from trapnest_sim.script import CameraScript, NestScript, ScriptedStay

DEFAULT_SIZE = (1056, 704)
COLLECTING_S = 2.5  # for a hand to reach the eggs, and as long again to withdraw
_NOISE_BY_DAY = 2.0  # a standard deviation, in grey levels
_NOISE_IN_INFRARED = 3.5
_NOISE_ZERO = 128  # the byte that stands for no noise
_SPARE_NOISE_PIXELS = 1 << 17  # each frame takes the precomputed noise from another offset
_LEAST_EGG_SHOWN = 0.3  # of its area, below which it counts as hidden
_GAIN = 1.16  # the camera's exposure, since the light map can only darken
_SHADOW_BY_DAY = (0.7, 0.7)  # rightward and downward, for each pixel of a sprite's lift
_SHADOW_IN_INFRARED = (0.1, 0.3)  # the lamp is beside the lens, so shadows hide behind what casts them

# A head's pose is rounded to these steps, so that its sprite is usually in the cache.
_REACH_STEP = 0.008
_SWING_STEP = 0.14


class SceneLabel(NamedTuple):
    """The true box of a drawn bird or egg, in fractions of the picture."""

    kind: Kind
    box: Rect


class _Backdrop(NamedTuple):
    """What all of a camera's frames share, by day or in infrared."""

    light: Pixels
    barn: Pixels
    noise: Pixels


class BarnScene:
    """One camera's view. `frame` and `labels` depend on the script and the time alone, so any order will do."""

    def __init__(self, camera: CameraScript, size: tuple[int, int] = DEFAULT_SIZE) -> None:
        self.camera = camera
        self.size = size
        self._width_px, self._height_px = size
        self._aspect = self._width_px / self._height_px
        self._hollows = [barn.hollow(camera.seed, place, self._aspect) for place in range(len(camera.nests))]
        self._backdrop = lru_cache(maxsize=2)(self._paint_backdrop)
        self._animation = lru_cache(maxsize=16)(self._animate)
        self._rendered = lru_cache(maxsize=64)(self._render)

    def frame(self, time_s: float) -> Pixels:
        """Returns the BGR picture at a time, with sensor noise and a slow drift of exposure."""
        infrared = self.camera.infrared_at(time_s)
        backdrop = self._backdrop(infrared)
        frame = backdrop.barn.copy()
        bird_parts = [part for bird in self._birds(time_s) for part in bird]
        for placed in (*self._eggs(time_s), *bird_parts, *self._collectors(time_s)):
            self._rendered(placed, infrared).draw_on(frame)
        offset = 3 * (self._seed_for(f"{time_s:.3f}") % _SPARE_NOISE_PIXELS)
        noise = backdrop.noise[offset : offset + frame.size].reshape(frame.shape)
        drift = 0.035 * sin(time_s / 37 + self.camera.seed) + 0.012 * sin(time_s / 8.3)
        return cv2.addWeighted(frame, _GAIN + drift, noise, 1, -_NOISE_ZERO, dst=frame)

    def labels(self, time_s: float) -> list[SceneLabel]:
        """Returns a box around what shows of each bird and egg."""
        labels = []
        occluders = []
        for body, head in self._birds(time_s):
            outlines = [body.outline(), head.outline()]
            occluders += outlines
            bird = self._mask(outlines)
            if cv2.countNonZero(bird):
                labels.append(SceneLabel("bird", self._bounding_box(bird)))
        occluders += [person.outline() for person in self._collectors(time_s)]
        covered = self._mask(occluders)
        for egg in self._eggs(time_s):
            whole = self._mask([egg.outline()])
            showing = cv2.subtract(whole, covered)
            if cv2.countNonZero(showing) >= _LEAST_EGG_SHOWN * cv2.countNonZero(whole):
                labels.append(SceneLabel("egg", self._bounding_box(showing)))
        return labels

    def _mask(self, outlines: list[Pixels]) -> Pixels:
        mask = np.zeros((self._height_px, self._width_px), np.uint8)
        for outline in outlines:
            cv2.fillPoly(mask, [np.rint(outline).astype(np.int32)], (255,))
        return mask

    def _bounding_box(self, mask: Pixels) -> Rect:
        left, top, width, height = cv2.boundingRect(mask)
        right = left + width
        bottom = top + height
        return left / self._width_px, top / self._height_px, right / self._width_px, bottom / self._height_px

    def _seed_for(self, *names: object) -> int:
        """Returns a seed for one named thing in this scene. Unlike `hash`, it is the same in every process."""
        return crc32(repr((self.camera.seed, *names)).encode())

    def _paint_backdrop(self, infrared: bool) -> _Backdrop:
        light = barn.light_map(self.camera.seed, self.size, infrared)
        rows = self._height_px + _SPARE_NOISE_PIXELS // self._width_px + 1
        white_noise = np.random.default_rng(self.camera.seed).standard_normal((rows, self._width_px), np.float32)
        grain = blur(white_noise, 0.6)
        usual_noise = _NOISE_IN_INFRARED if infrared else _NOISE_BY_DAY
        strength = self.camera.noise * usual_noise / float(grain.std())
        noise = cv2.cvtColor(cv2.convertScaleAbs(grain, alpha=strength, beta=_NOISE_ZERO), cv2.COLOR_GRAY2BGR)
        return _Backdrop(light, barn.empty_barn(self.camera.seed, light, infrared), noise.ravel())

    def _render(self, placed: PlacedSprite, infrared: bool) -> RenderedSprite:
        shadow_direction = _SHADOW_IN_INFRARED if infrared else _SHADOW_BY_DAY
        return RenderedSprite(placed, self._backdrop(infrared).light, shadow_direction)

    def _animate(self, place: int, stay: ScriptedStay) -> motion.GooseAnimation:
        return motion.animate_visit(stay, self._hollows[place], self._seed_for(place), self.camera.fidget_s)

    def _birds(self, time_s: float) -> Iterator[tuple[PlacedSprite, PlacedSprite]]:
        """Yields the body and the head of each goose who may be in view."""
        for place, nest in enumerate(self.camera.nests):
            for stay in nest.visits:
                if stay.start_s - motion.AISLE_S < time_s < stay.end_s + motion.AISLE_S:
                    pose = self._animation(place, stay).pose(time_s)
                    yield self._goose(stay.tag, pose, time_s)
        for passer in self.camera.passers_by:
            if 0 < time_s - passer.start_s < motion.PASSING_S:
                pose = motion.animate_passing(passer, self._aspect).pose(time_s)
                yield self._goose(passer.tag, pose, time_s)

    def _goose(self, tag: str, pose: motion.GoosePose, time_s: float) -> tuple[PlacedSprite, PlacedSprite]:
        seed = self._seed_for(tag)
        height_px = self._height_px
        infrared = self.camera.infrared_at(time_s)
        lift_px = (0.01 + 0.022 * pose.standing) * height_px
        girth = 1.12 - 0.14 * pose.standing  # she spreads as she sits
        body = figures.goose_body(seed, height_px, infrared)
        reach = round(pose.reach / _REACH_STEP) * _REACH_STEP
        swing = round(pose.swing / _SWING_STEP) * _SWING_STEP
        head = figures.goose_head(seed, height_px, infrared, reach, swing)
        shoulder_x = pose.x + figures.SHOULDER * cos(pose.heading)
        shoulder_y = pose.y + figures.SHOULDER * sin(pose.heading)
        return (
            PlacedSprite(body, pose.x * height_px, pose.y * height_px, pose.heading, lift_px, girth),
            PlacedSprite(head, shoulder_x * height_px, shoulder_y * height_px, pose.heading, lift_px),
        )

    def _eggs(self, time_s: float) -> Iterator[PlacedSprite]:
        height_px = self._height_px
        infrared = self.camera.infrared_at(time_s)
        for nest, (x, y) in zip(self.camera.nests, self._hollows, strict=True):
            seed = self._clutch_seed(nest, time_s)
            for number, (dx, dy, angle) in enumerate(_egg_places(seed, nest.eggs_at(time_s))):
                sprite = figures.egg(seed + number, height_px, infrared)
                yield PlacedSprite(sprite, (x + dx) * height_px, (y + dy) * height_px, angle, lift=0.006 * height_px)

    def _clutch_seed(self, nest: NestScript, time_s: float) -> int:
        """Returns the seed of a nest's eggs, which changes at each collection."""
        collections = [moment for moment in nest.collections_s if moment <= time_s]
        return self._seed_for(self.camera.nests.index(nest), len(collections))

    def _collectors(self, time_s: float) -> Iterator[PlacedSprite]:
        height_px = self._height_px
        for nest, (x, y) in zip(self.camera.nests, self._hollows, strict=True):
            for collection_s in nest.collections_s:
                withdrawn = abs(time_s - collection_s) / COLLECTING_S  # 0 with a hand on the eggs, 1 out of view
                if withdrawn < 1:
                    sprite = figures.collector(self.camera.seed, height_px, self.camera.infrared_at(time_s))
                    hat_y = y + figures.HAND_REACH - 0.07 + 0.85 * withdrawn**2
                    yield PlacedSprite(sprite, x * height_px, hat_y * height_px, -pi / 2, lift=0.03 * height_px)


@lru_cache(maxsize=256)
def _egg_places(seed: int, count: int) -> tuple[tuple[float, float, float], ...]:
    """Returns each egg's offset from the hollow's middle, and its angle, by rejection sampling in a growing disc.

    Earlier eggs stay where they are as more are laid.
    """
    rng = random.Random(seed)
    radius = 0.055
    places: list[tuple[float, float, float]] = []
    while len(places) < count:
        distance = radius * rng.random() ** 0.5
        bearing = rng.uniform(0, 2 * pi)
        x = distance * cos(bearing)
        y = distance * sin(bearing) * barn.HOLLOW_STRETCH
        is_clear = all(dist((x, y), place[:2]) > figures.EGG_LENGTH * 1.12 for place in places)
        if is_clear:
            places.append((x, y, rng.uniform(0, 2 * pi)))
        else:
            radius += 0.0002
    return tuple(places)
