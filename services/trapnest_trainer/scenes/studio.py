"""Composes nest scenes from drawn things and from pieces of the real pictures."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from trapnest.labels import kind_of
from trapnest_trainer.augment import Framing, frame
from trapnest_trainer.examples import Example, Floats, Random, log_uniform
from trapnest_trainer.photos import Album
from trapnest_trainer.scenes import bedding, cutouts, decoys, eggs, linings, nests, shading, visitors
from trapnest_trainer.scenes.birds import draw_bird
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.clutches import Pose, clutch
from trapnest_trainer.scenes.nests import Nest
from trapnest_trainer.scenes.paint import Light, Sprite, any_colour, lit
from trapnest_trainer.scenes.stock import Stock

T = TypeVar("T")

BACKDROP_FRAMING = Framing(turn_degrees=10, any_way_up=0.2, zoom=1.5, stretch=1.3)
REAL_BACKDROPS = 0.4
REAL_EGGS = 0.2  # of clutches
REAL_BIRDS = 0.65
WHITENED = 0.35  # of real birds
REAL_PLUMAGE = 0.3  # of drawn birds
WITH_EGGS = 0.78  # of nests
WITH_DOWN = 0.3
WOVEN = 0.25
VISITORS = {"bird": 0.32, "hand": 0.04, "sack": 0.06, "board": 0.03, "cover": 0.05, "sign": 0.04, "nobody": 0.46}
DARKEST_BACKDROP = 35  # grey levels


class Roles(NamedTuple):
    """The classes that drawn things are labelled with. With no class for birds, they are decoys."""

    egg: int
    bird: int | None

    @staticmethod
    def among(classes: list[str]) -> "Roles | None":
        """None where drawn things could not be labelled: there is no class for eggs, or a choice of classes."""
        egg, bird = ([i for i, name in enumerate(classes) if kind_of(name) == kind] for kind in ("egg", "bird"))
        return Roles(egg[0], bird[0] if bird else None) if len(egg) == 1 and len(bird) <= 1 else None


class Studio:
    def __init__(self, album: Album, roles: Roles, random: Random) -> None:
        self._album, self._roles, self._random = album, roles, random
        self._litters = Stock(lambda: bedding.litter_texture(random), 6, 100, random)
        self._birds = Stock(self._draw_bird, 3, 300, random)
        self._hands = Stock(lambda: decoys.draw_hand(random), 6, 40, random)
        self._sacks = Stock(lambda: decoys.draw_sack(random), 3, 60, random)
        self._real_birds = Stock(lambda: self._from_photo(roles.bird, cutouts.cut_bird), 4, 300, random)
        self._real_eggs = Stock(lambda: self._from_photo(roles.egg, cutouts.cut_egg), 30, 200, random)

    def scene(self) -> Example:
        random = self._random
        row = nests.row_of_nests(random)
        canvas = self._setting(row)
        for nest in row:
            self._scatter(canvas, nest)
            self._furnish(canvas, nest)
        canvas.illuminate(row[0].egg_px, random)
        for nest in row:
            self._visit(canvas, nest)
        canvas.colour = lit(canvas.colour, shading.uneven_light(canvas.shape, random))
        return canvas.finish()

    def _setting(self, row: list[Nest]) -> Canvas:
        random = self._random
        real = random.random() < REAL_BACKDROPS
        canvas = Canvas(self._real_backdrop() if real else nests.bare_boxes(row, random), Light.any(random))
        if random.random() < (0.3 if real else 0.93) and (litter := self._litters.take()) is not None:
            nests.line(canvas, row, litter, random)
        if not real and random.random() < 0.55:
            nests.partition(canvas, row, random)
        return canvas

    def _from_photo(self, kind: int | None, cut: Callable[[Example, Floats], T | None]) -> T | None:
        for _ in range(10):
            if kind is not None and kind in (photo := self._album.pick(self._random)).kinds:
                box = cutouts.lone_box(photo.load(), kind, self._random)
                if box is not None and (piece := cut(photo.load(), box)) is not None:
                    return piece
        return None

    def _draw_bird(self) -> Sprite:
        real = self._random.random() < REAL_PLUMAGE
        return draw_bird(self._random, self._from_photo(self._roles.bird, cutouts.plumage) if real else None)

    def _real_backdrop(self) -> Example:
        """A part of a photo. Most are parts with little of a bird in them, which leaves room for a nest."""
        random = self._random
        for _ in range(6):
            example = self._album.pick(random).load()
            scale = log_uniform(random, 1.5, 3.5) * (nests.SIZE / example.size).max()
            backdrop = frame(example, scale, None, nests.SIZE, BACKDROP_FRAMING, random)
            if not len(backdrop.kinds) and not len(backdrop.doubtful) and backdrop.image.mean() > DARKEST_BACKDROP:
                break
        return backdrop

    def _scatter(self, canvas: Canvas, nest: Nest) -> None:
        random = self._random
        for _ in range(random.choice((0, 1, 2, 3, 5))):
            scrap = decoys.draw_scrap(random).posed(nest.egg_px * log_uniform(random, 0.6, 2.8), random.uniform(0, 7))
            place = nest.hollow + random.normal(0, 0.25 * nest.size_px, 2)
            canvas.paste(scrap.tinted(log_uniform(random, 0.5, 1.1)), place)
        for _ in range(random.choice((0, 0, 1, 3))):
            dropping = decoys.draw_dropping(random).posed(nest.egg_px * log_uniform(random, 0.7, 2.5), 0)
            place = nest.hollow + random.normal(0, 0.25 * nest.size_px, 2)
            canvas.paste(dropping, place)
            linings.strew(canvas, place, nest.egg_px, canvas.colour_near(nest.hollow), random)
        stone = any_colour(random, bedding.LITTER_COLOURS)
        for _ in range(random.choice((0, 2, 6, 60), p=(0.65, 0.2, 0.1, 0.05))):
            size_px = nest.egg_px * log_uniform(random, 0.4, 1.4)
            pebble = eggs.draw_pebble(size_px, stone * random.uniform(0.6, 1.1), canvas.light, random)
            canvas.embed(pebble, nest.hollow + random.normal(0, 0.35 * nest.size_px, 2))

    def _furnish(self, canvas: Canvas, nest: Nest) -> None:
        """Lines the nest and lays its eggs. An empty nest is lined for a clutch too, so that no lining implies one."""
        random = self._random
        poses = clutch(nest.egg_px, nest.size_px, nest.elevation, random)
        reach_px = max(abs(pose.offset_px[0]) for pose in poses) + 0.6 * nest.egg_px
        cup_px = max(reach_px, nest.egg_px) * random.uniform(0.95, 1.35)
        woven, downy = random.random(2) < (WOVEN, WITH_DOWN)
        if woven:
            linings.weave(canvas, nest, cup_px, random)
        wisps = linings.down(canvas, nest, cup_px, random) if downy else None
        if woven or downy:
            canvas.ground_px *= 0.4
            linings.scrape(canvas, nest, cup_px, random)
        if random.random() < WITH_EGGS:
            self._lay(canvas, nest, poses)
        if wisps:
            linings.cover(canvas, wisps)

    def _lay(self, canvas: Canvas, nest: Nest, poses: list[Pose]) -> None:
        random = self._random
        litter = canvas.colour_near(nest.hollow)
        shells = eggs.Shells.any(len(poses), litter, random)
        real = random.random() < REAL_EGGS
        contact_shadow = random.triangular(0, 0.05, 0.5)
        for pose, colour in zip(poses, shells.colours, strict=True):
            if real and (photo := self._real_eggs.take()):
                egg = eggs.wrap_photo(pose, photo, colour, canvas.light)
            else:
                egg = eggs.draw_egg(pose, colour, shells, canvas.light, random)
            place = nest.hollow + pose.offset_px
            beneath = place + np.array([0, 0.12 * pose.width_px * np.cos(nest.elevation)])
            canvas.shadow(egg.sprite.alpha, beneath, 0.14 * pose.width_px, contact_shadow)
            canvas.embed(egg, place, self._roles.egg)
        strewn = random.choice((0, 0.15, 0.5))
        for pose in poses:
            if random.random() < strewn:
                linings.strew(canvas, nest.hollow + pose.offset_px, nest.egg_px, litter, random)

    def _visit(self, canvas: Canvas, nest: Nest) -> None:
        random = self._random
        size = random.uniform(0.5, 1.1)
        match random.choice(list(VISITORS), p=list(VISITORS.values())):
            case "bird":
                if bird := self._bird():
                    visitors.bring_bird(canvas, nest, bird, self._roles.bird, random)
                return
            case "hand":
                thing = self._hands.take()
            case "sack":
                thing = self._sacks.take()
            case "board":
                thing = decoys.patch_of(self._real_surface(), random)
            case "cover":
                thing = decoys.draw_cover(random)
                size *= 1.6
            case "sign":
                thing = decoys.draw_sign(random)
                size /= 3
            case _:
                thing = None
        if thing:
            place = nest.hollow + random.normal(0, 0.28 * nest.size_px, 2)
            visitors.set_down(canvas, nest, thing, place, size * nest.size_px, None, random)

    def _bird(self) -> Sprite | None:
        random = self._random
        if random.random() < REAL_BIRDS and (bird := self._real_birds.take()):
            return visitors.whitened(bird, random) if random.random() < WHITENED else bird
        return self._birds.take()

    def _real_surface(self) -> Floats:
        backdrop = self._real_backdrop()
        if len(backdrop.kinds) or len(backdrop.doubtful):
            return bedding.walls((96, 96), self._random)
        return backdrop.image.astype(np.float32)
