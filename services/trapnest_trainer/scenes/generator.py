"""Composes synthetic nest scenes from drawn things and from pieces of the real pictures."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from trapnest.labels import kind_of
from trapnest_trainer.arrays import Array
from trapnest_trainer.data.geometric_augmentation import GeometricAugmentation, random_window
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_set import TrainingSet
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes import bedding, cutouts, distractors, eggs, lighting, linings, nests, visitors
from trapnest_trainer.scenes.birds import draw_bird
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.clutches import EggPose, arrange_clutch
from trapnest_trainer.scenes.colours import modulate, random_colour
from trapnest_trainer.scenes.nests import SceneNest
from trapnest_trainer.scenes.reuse_pool import ReusePool
from trapnest_trainer.scenes.sprites import RgbaSprite

PieceT = TypeVar("PieceT")

# What scenes show. Real pieces bring real textures, and drawn ones bring variety.
REAL_BACKDROP_CHANCE = 0.4  # of scenes
LITTER_ON_REAL_CHANCE = 0.3  # of those with a real backdrop
LITTER_ON_DRAWN_CHANCE = 0.93  # of those with a drawn one
PARTITIONS_CHANCE = 0.55  # of those with a drawn one
EGGS_CHANCE = 0.78  # of nests
DOWN_CHANCE = 0.3  # of nests
WOVEN_CHANCE = 0.25  # of nests
REAL_EGGS_CHANCE = 0.2  # of clutches
REAL_BIRD_CHANCE = 0.65  # of birds
WHITENED_CHANCE = 0.35  # of real birds
REAL_PLUMAGE_CHANCE = 0.3  # of drawn birds
VISITOR_CHANCES = {
    "bird": 0.32,
    "hand": 0.04,
    "sack": 0.06,
    "patch": 0.03,
    "obstruction": 0.05,
    "sign": 0.04,
    "nobody": 0.46,
}
DISTRACTOR_SIZE_RANGE = (0.5, 1.1)  # of the nest's size
LINED_LITTER_HEIGHT = 0.4  # a lining presses the litter down to this share of its height

BACKDROP_AUGMENTATION = GeometricAugmentation(
    max_rotation_degrees=10, quarter_turn_chance=0.2, max_zoom=1.5, max_stretch=1.3
)
MIN_BACKDROP_GREY = 35
BACKDROP_ATTEMPTS = 6
CUTOUT_ATTEMPTS = 10


class SceneClasses(NamedTuple):
    """The class ids that drawn things are labelled with. With no class for birds, they are distractors."""

    egg: int
    bird: int | None

    @staticmethod
    def among(classes: list[str]) -> "SceneClasses | None":
        """Returns None where drawn things could not be labelled: there is no class for eggs, or a choice of classes."""
        kinds = [kind_of(name) for name in classes]
        if kinds.count("egg") != 1 or kinds.count("bird") > 1:
            return None
        bird = kinds.index("bird") if "bird" in kinds else None
        return SceneClasses(kinds.index("egg"), bird)


class NestSceneGenerator:
    """A source of labelled scenes, each of a short row of nests."""

    def __init__(self, training_set: TrainingSet, classes: SceneClasses, rng: Rng) -> None:
        self._training_set = training_set
        self._classes = classes
        self._rng = rng
        # More uses of each piece make scenes quicker to draw, and less varied.
        self._litters = ReusePool(lambda: bedding.litter_texture(rng), rng, mean_uses=6, capacity=100)
        self._drawn_birds = ReusePool(self._draw_bird, rng, mean_uses=3, capacity=300)
        self._hands = ReusePool(lambda: distractors.draw_hand(rng), rng, mean_uses=6, capacity=40)
        self._sacks = ReusePool(lambda: distractors.draw_sack(rng), rng, mean_uses=3, capacity=60)
        self._real_birds = ReusePool(
            lambda: self._cut_from_photo(classes.bird, cutouts.cut_out_bird), rng, mean_uses=4, capacity=300
        )
        self._real_eggs = ReusePool(
            lambda: self._cut_from_photo(classes.egg, cutouts.cut_out_egg), rng, mean_uses=30, capacity=200
        )

    def generate(self) -> TrainingSample:
        row = nests.row_of_nests(self._rng)
        canvas = self._empty_nests(row)
        for nest in row:
            self._add_debris(canvas, nest)
            self._add_lining_and_clutch(canvas, nest)
        canvas.illuminate(row[0].egg_px, self._rng)
        for nest in row:
            self._add_visitor(canvas, nest)
        canvas.colour = modulate(canvas.colour, lighting.uneven_light(canvas.shape, self._rng))
        return canvas.to_sample()

    def _empty_nests(self, row: list[SceneNest]) -> SceneCanvas:
        rng = self._rng
        is_real = chance(rng, REAL_BACKDROP_CHANCE)
        if is_real:
            backdrop = self._real_backdrop()
            litter_chance = LITTER_ON_REAL_CHANCE
        else:
            backdrop = nests.draw_empty_boxes(row, rng)
            litter_chance = LITTER_ON_DRAWN_CHANCE
        canvas = SceneCanvas(backdrop, lighting.DirectionalLight.random(rng))
        if chance(rng, litter_chance) and (texture := self._litters.take()) is not None:
            nests.add_litter(canvas, row, texture, rng)
        if not is_real and chance(rng, PARTITIONS_CHANCE):
            nests.add_partitions(canvas, row, rng)
        return canvas

    def _real_backdrop(self) -> TrainingSample:
        """Returns a part of a photo: if one can be found, an empty and well-lit part, which leaves room for a nest."""
        rng = self._rng
        for _ in range(BACKDROP_ATTEMPTS):
            photo = self._training_set.random_image(rng).load()
            scale = log_uniform(rng, 1.5, 3.5) * (nests.SIZE / photo.size).max()
            backdrop = random_window(photo, scale, None, nests.SIZE, BACKDROP_AUGMENTATION, rng)
            if _shows_nothing(backdrop) and backdrop.image.mean() > MIN_BACKDROP_GREY:
                break
        return backdrop

    def _add_debris(self, canvas: SceneCanvas, nest: SceneNest) -> None:
        """Scatters scraps, droppings and pebbles, which are of about an egg's size."""
        rng = self._rng
        for _ in range(rng.choice((0, 1, 2, 3, 5))):
            scrap = distractors.draw_scrap(rng)
            scrap = scrap.transformed(nest.egg_px * log_uniform(rng, 0.6, 2.8), angle=rng.uniform(0, 7))
            position = nest.random_position(rng, 0.25)
            canvas.paste(scrap.tinted(log_uniform(rng, 0.5, 1.1)), position)
        for _ in range(rng.choice((0, 0, 1, 3))):
            dropping = distractors.draw_dropping(rng)
            dropping = dropping.transformed(nest.egg_px * log_uniform(rng, 0.7, 2.5), angle=0)
            position = nest.random_position(rng, 0.25)
            canvas.paste(dropping, position)
            linings.strew_strands(canvas, position, nest.egg_px, canvas.colour_near(nest.hollow), rng)
        stone_colour = random_colour(rng, bedding.LITTER_COLOURS)
        for _ in range(rng.choice((0, 2, 6, 60), p=(0.65, 0.2, 0.1, 0.05))):
            size_px = nest.egg_px * log_uniform(rng, 0.4, 1.4)
            pebble = eggs.draw_pebble(size_px, stone_colour * rng.uniform(0.6, 1.1), canvas.light, rng)
            canvas.embed(pebble, nest.random_position(rng, 0.35))

    def _add_lining_and_clutch(self, canvas: SceneCanvas, nest: SceneNest) -> None:
        """Lines the nest and lays its eggs. An empty nest is lined for a clutch too, so that no lining implies one."""
        rng = self._rng
        poses = arrange_clutch(nest.egg_px, nest.size_px, nest.elevation, rng)
        clutch_radius_px = max(abs(pose.offset_px[0]) for pose in poses) + 0.6 * nest.egg_px
        cup_px = max(clutch_radius_px, nest.egg_px) * rng.uniform(0.95, 1.35)
        is_woven = chance(rng, WOVEN_CHANCE)
        has_down = chance(rng, DOWN_CHANCE)
        wisps = None
        if is_woven:
            linings.weave_rim(canvas, nest, cup_px, rng)
        if has_down:
            wisps = linings.line_with_down(canvas, nest, cup_px, rng)
        if is_woven or has_down:
            canvas.litter_height_px *= LINED_LITTER_HEIGHT
            linings.darken_hollow(canvas, nest, cup_px, rng)
        if chance(rng, EGGS_CHANCE):
            self._add_eggs(canvas, nest, poses)
        if wisps:
            canvas.paste(wisps, canvas.centre)

    def _add_eggs(self, canvas: SceneCanvas, nest: SceneNest, poses: list[EggPose]) -> None:
        rng = self._rng
        litter_colour = canvas.colour_near(nest.hollow)
        appearance = eggs.random_appearance(len(poses), litter_colour, rng)
        are_real = chance(rng, REAL_EGGS_CHANCE)
        shadow_darkness = rng.triangular(0, 0.05, 0.5)
        for pose, colour in zip(poses, appearance.colours, strict=True):
            if are_real and (photo := self._real_eggs.take()):
                egg = eggs.draw_photo_egg(pose, photo, colour, canvas.light)
            else:
                egg = eggs.draw_egg(pose, colour, appearance, canvas.light, rng)
            position = nest.hollow + pose.offset_px
            beneath = position + np.array([0, 0.12 * pose.width_px * np.cos(nest.elevation)])
            canvas.drop_shadow(egg.sprite.alpha, beneath, 0.14 * pose.width_px, shadow_darkness)
            canvas.embed(egg, position, self._classes.egg)
        strewn_chance = rng.choice((0, 0.15, 0.5))
        for pose in poses:
            if chance(rng, strewn_chance):
                linings.strew_strands(canvas, nest.hollow + pose.offset_px, nest.egg_px, litter_colour, rng)

    def _add_visitor(self, canvas: SceneCanvas, nest: SceneNest) -> None:
        rng = self._rng
        size_share = rng.uniform(*DISTRACTOR_SIZE_RANGE)
        visitor = rng.choice(list(VISITOR_CHANCES), p=list(VISITOR_CHANCES.values()))
        if visitor == "bird":
            if bird := self._any_bird():
                visitors.place_bird(canvas, nest, bird, self._classes.bird, rng)
            return
        distractor, size_share = self._distractor(visitor, size_share)
        if distractor:
            position = nest.random_position(rng, 0.28)
            visitors.place_sprite(canvas, nest, distractor, position, size_share * nest.size_px, None, rng)

    def _distractor(self, visitor: str, size_share: float) -> tuple[RgbaSprite | None, float]:
        """Returns the visitor's sprite, if it has one, and the size that suits it."""
        match visitor:
            case "hand":
                return self._hands.take(), size_share
            case "sack":
                return self._sacks.take(), size_share
            case "patch":
                return distractors.cut_patch(self._empty_surface(), self._rng), size_share
            case "obstruction":
                return distractors.draw_obstruction(self._rng), size_share * 1.6
            case "sign":
                return distractors.draw_sign(self._rng), size_share / 3
        return None, size_share

    def _any_bird(self) -> RgbaSprite | None:
        rng = self._rng
        if chance(rng, REAL_BIRD_CHANCE) and (bird := self._real_birds.take()):
            if chance(rng, WHITENED_CHANCE):
                return visitors.whitened(bird, rng)
            return bird
        return self._drawn_birds.take()

    def _draw_bird(self) -> RgbaSprite:
        plumage = None
        if chance(self._rng, REAL_PLUMAGE_CHANCE):
            plumage = self._cut_from_photo(self._classes.bird, cutouts.plumage_patch)
        return draw_bird(self._rng, plumage)

    def _empty_surface(self) -> Array:
        backdrop = self._real_backdrop()
        if _shows_nothing(backdrop):
            return backdrop.image.astype(np.float32)
        return bedding.wall_texture((96, 96), self._rng)

    def _cut_from_photo(
        self, class_id: int | None, cut: Callable[[TrainingSample, Array], PieceT | None]
    ) -> PieceT | None:
        """Tries `cut` on a box of this class in a few random photos, and returns the first piece that it gives."""
        if class_id is None:
            return None
        for _ in range(CUTOUT_ATTEMPTS):
            image = self._training_set.random_image(self._rng)
            if class_id not in image.class_ids:
                continue
            box = cutouts.isolated_box(image.load(), class_id, self._rng)
            if box is not None and (piece := cut(image.load(), box)) is not None:
                return piece
        return None


def _shows_nothing(sample: TrainingSample) -> bool:
    return not sample.has_boxes and not sample.has_ignored
