"""One camera's picture at any moment of its script."""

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
from trapnest_sim.drawing.sprite import Pixels, Placing, Stamp, blur
from trapnest_sim.script import CameraScript, NestScript, ScriptedStay

SIZE = (1056, 704)
COLLECTING_S = 2.5  # for a hand to reach the eggs, and as long again to withdraw
_NOISE_BY_DAY, _NOISE_IN_INFRARED = 2.0, 3.5  # standard deviations, in grey levels
_SPARE_NOISE_PIXELS = 1 << 17  # each frame takes the banked noise from another offset
_LEAST_EGG_SHOWN = 0.3  # of its area, below which it counts as hidden
_GAIN = 1.16  # the camera's exposure, since the light map can only darken


class Label(NamedTuple):
    kind: Kind
    box: Rect


@lru_cache(maxsize=256)
def _egg_places(seed: int, count: int) -> tuple[tuple[float, float, float], ...]:
    """Offsets from the hollow's middle, and angles. Earlier eggs stay where they are as more are laid."""
    rng, radius = random.Random(seed), 0.055
    places: list[tuple[float, float, float]] = []
    while len(places) < count:
        out, around = radius * rng.random() ** 0.5, rng.uniform(0, 2 * pi)
        x, y = out * cos(around), out * sin(around) * 1.15
        if all(dist((x, y), place[:2]) > figures.EGG_LENGTH * 1.12 for place in places):
            places.append((x, y, rng.uniform(0, 2 * pi)))
        else:
            radius += 0.0002
    return tuple(places)


class BarnScene:
    """`frame` and `labels` depend on the script and the time alone, so frames can be drawn in any order."""

    def __init__(self, camera: CameraScript, size: tuple[int, int] = SIZE) -> None:
        self.camera, self.size = camera, size
        self._unit, self._aspect = size[1], size[0] / size[1]
        self._hollows = [barn.hollow(camera.seed, place, self._aspect) for place in range(len(camera.nests))]
        self._backdrop = lru_cache(maxsize=2)(self._paint_backdrop)
        self._track = lru_cache(maxsize=16)(self._plan_track)
        self._stamp = lru_cache(maxsize=64)(self._make_stamp)

    def frame(self, time_s: float) -> Pixels:
        """Rows of blue, green and red bytes."""
        infrared = self.camera.infrared_at(time_s)
        _, background, noise = self._backdrop(infrared)
        frame = background.copy()
        birds = [part for bird in self._birds(time_s) for part in bird]
        for placing in (*self._eggs(time_s), *birds, *self._collectors(time_s)):
            self._stamp(placing, infrared).lay(frame)
        offset = 3 * (self._seed(f"{time_s:.3f}") % _SPARE_NOISE_PIXELS)
        grain = noise[offset : offset + frame.size].reshape(frame.shape)
        drift = 0.035 * sin(time_s / 37 + self.camera.seed) + 0.012 * sin(time_s / 8.3)
        return cv2.addWeighted(frame, _GAIN + drift, grain, 1, -128, dst=frame)

    def labels(self, time_s: float) -> list[Label]:
        """A box around what shows of each bird and egg."""
        labels = []
        birds = [[part.outline() for part in bird] for bird in self._birds(time_s)]
        people = [person.outline() for person in self._collectors(time_s)]
        covered = self._mask([*(part for bird in birds for part in bird), *people])
        for bird in birds:
            _, _, width, height = shown = cv2.boundingRect(self._mask(bird))
            if width and height:
                labels.append(Label("bird", self._fractions(*shown)))
        for egg in self._eggs(time_s):
            whole = self._mask([egg.outline()])
            showing = cv2.subtract(whole, covered)
            if cv2.countNonZero(showing) >= _LEAST_EGG_SHOWN * cv2.countNonZero(whole):
                labels.append(Label("egg", self._fractions(*cv2.boundingRect(showing))))
        return labels

    def _mask(self, outlines: list[Pixels]) -> Pixels:
        mask = np.zeros(self.size[::-1], np.uint8)
        for outline in outlines:
            cv2.fillPoly(mask, [np.rint(outline).astype(np.int32)], (255,))
        return mask

    def _fractions(self, x: int, y: int, width: int, height: int) -> Rect:
        return x / self.size[0], y / self.size[1], (x + width) / self.size[0], (y + height) / self.size[1]

    def _seed(self, *names: object) -> int:
        return crc32(repr((self.camera.seed, *names)).encode())

    def _paint_backdrop(self, infrared: bool) -> tuple[Pixels, Pixels, Pixels]:
        light = barn.lighting(self.camera.seed, self.size, infrared)
        rows = self.size[1] + _SPARE_NOISE_PIXELS // self.size[0] + 1
        grain = blur(np.random.default_rng(self.camera.seed).standard_normal((rows, self.size[0]), np.float32), 0.6)
        strength = self.camera.noise * (_NOISE_IN_INFRARED if infrared else _NOISE_BY_DAY) / float(grain.std())
        noise = cv2.cvtColor(cv2.convertScaleAbs(grain, alpha=strength, beta=128), cv2.COLOR_GRAY2BGR)
        return light, barn.empty_barn(self.camera.seed, light, infrared), noise.ravel()

    def _make_stamp(self, placing: Placing, infrared: bool) -> Stamp:
        # The infrared lamp is beside the lens, so its shadows hide behind what casts them.
        return Stamp(placing, self._backdrop(infrared)[0], (0.1, 0.3) if infrared else (0.7, 0.7))

    def _plan_track(self, place: int, stay: ScriptedStay) -> motion.Track:
        return motion.visit_track(stay, self._hollows[place], self._seed(place), self.camera.fidget_s)

    def _birds(self, time_s: float) -> Iterator[tuple[Placing, Placing]]:
        for place, nest in enumerate(self.camera.nests):
            for stay in nest.visits:
                if stay.start_s - motion.AISLE_S < time_s < stay.end_s + motion.AISLE_S:
                    yield self._goose(stay.tag, self._track(place, stay).pose(time_s), time_s)
        for passer in self.camera.passers_by:
            if 0 < time_s - passer.start_s < motion.PASSING_S:
                yield self._goose(passer.tag, motion.passing_track(passer, self._aspect).pose(time_s), time_s)

    def _goose(self, tag: str, pose: motion.Pose, time_s: float) -> tuple[Placing, Placing]:
        look, unit = (self._seed(tag), self._unit, self.camera.infrared_at(time_s)), self._unit
        lift, girth = (0.01 + 0.022 * pose.standing) * unit, 1.12 - 0.14 * pose.standing
        body = Placing(figures.goose_body(*look), pose.x * unit, pose.y * unit, pose.heading, lift, girth)
        head = figures.goose_head(*look, round(pose.reach / 0.008) * 0.008, round(pose.swing / 0.14) * 0.14)
        x, y = pose.x + figures.SHOULDER * cos(pose.heading), pose.y + figures.SHOULDER * sin(pose.heading)
        return body, Placing(head, x * unit, y * unit, pose.heading, lift)

    def _eggs(self, time_s: float) -> Iterator[Placing]:
        unit, infrared = self._unit, self.camera.infrared_at(time_s)
        for nest, (x, y) in zip(self.camera.nests, self._hollows, strict=True):
            seed = self._clutch_seed(nest, time_s)
            for number, (dx, dy, angle) in enumerate(_egg_places(seed, nest.eggs_at(time_s))):
                sprite = figures.egg(seed + number, unit, infrared)
                yield Placing(sprite, (x + dx) * unit, (y + dy) * unit, angle, 0.006 * unit)

    def _clutch_seed(self, nest: NestScript, time_s: float) -> int:
        return self._seed(self.camera.nests.index(nest), sum(moment <= time_s for moment in nest.collections_s))

    def _collectors(self, time_s: float) -> Iterator[Placing]:
        for nest, (x, y) in zip(self.camera.nests, self._hollows, strict=True):
            for moment in nest.collections_s:
                if (away := abs(time_s - moment) / COLLECTING_S) < 1:
                    sprite = figures.collector(self.camera.seed, self._unit, self.camera.infrared_at(time_s))
                    hat_y = y + figures.HAND_REACH - 0.07 + 0.85 * away**2
                    yield Placing(sprite, x * self._unit, hat_y * self._unit, -pi / 2, 0.03 * self._unit)
