"""Places who is at the nest: a bird who sits, stands or passes, or a distractor such as a keeper's hand."""

import cv2
import numpy as np

from trapnest_trainer.arrays import Array
from trapnest_trainer.randomness import Rng, chance, log_uniform
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.colours import modulate
from trapnest_trainer.scenes.nests import SceneNest
from trapnest_trainer.scenes.noise import fast_blur
from trapnest_trainer.scenes.sprites import RgbaSprite

BIRD_LENGTH_IN_EGGS = (3.2, 7)
WHITE_PLUMAGE = (236, 240, 243)
POSTURE_CHANCES = {"sitting": 0.4, "standing": 0.27, "beside": 0.18, "passing": 0.15}
UPRIGHT_CHANCE_FROM_ABOVE = 0.45  # the others lie any way round
UPRIGHT_CHANCE_FROM_SIDE = 0.92
CAMOUFLAGED_CHANCE = 0.2  # nearly the colour of what is around it


def whitened(bird: RgbaSprite, rng: Rng) -> RgbaSprite:
    """Returns a white bird with a coloured one's shape and feathers. Most farm geese are white, and few photos' are."""
    grey = bird.colour.mean(2) + 25
    side_px = max(grey.shape)
    feathers = (grey / fast_blur(grey, side_px * 0.025)) ** rng.uniform(0.15, 0.45)
    roundness = fast_blur(bird.alpha, side_px * 0.06)
    lit_from_above = roundness - np.roll(roundness, int(side_px * 0.05), 0)
    shading = 0.68 + 0.25 * roundness + 0.3 * lit_from_above
    faint_markings = (grey / grey.mean()) ** 0.08
    white = np.array(WHITE_PLUMAGE) * rng.normal(1, 0.02, 3)
    return RgbaSprite(modulate(white, feathers * shading * faint_markings), bird.alpha)


def place_bird(canvas: SceneCanvas, nest: SceneNest, bird: RgbaSprite, class_id: int | None, rng: Rng) -> None:
    length_px = nest.egg_px * rng.uniform(*BIRD_LENGTH_IN_EGGS)
    length_px = float(np.clip(length_px, 0.5 * nest.size_px, 1.2 * nest.size_px))
    position = nest.random_position(rng, 0.1)
    match rng.choice(list(POSTURE_CHANCES), p=list(POSTURE_CHANCES.values())):
        case "sitting":
            position[1] -= length_px * 0.25 * np.cos(nest.elevation)
        case "standing":  # the eggs show beneath her, in her shadow
            shadow = bird.transformed(length_px, 0, squash=0.6).alpha
            canvas.drop_shadow(shadow, position, softness_px=0.12 * length_px, darkness=rng.uniform(0, 0.6))
            position[1] -= length_px * rng.uniform(0.3, 0.5)
        case "beside":
            position[0] += length_px * rng.uniform(0.25, 0.55) * rng.choice((-1, 1))
        case "passing":
            position += rng.normal(0, 0.25 * nest.size_px, 2)
            length_px *= rng.uniform(1.1, 1.6)
            bird = _close_to_the_lens(bird, rng)
    place_sprite(canvas, nest, bird, position, length_px, class_id, rng)


def place_sprite(
    canvas: SceneCanvas,
    nest: SceneNest,
    sprite: RgbaSprite,
    position: Array,
    length_px: float,
    class_id: int | None,
    rng: Rng,
) -> None:
    """Pastes a sprite at a random angle and brightness, with a drop shadow."""
    angle = _random_angle(nest, rng)
    sprite = sprite.transformed(length_px, angle, mirror=chance(rng, 0.5), squash=rng.uniform(0.8, 1.15))
    if chance(rng, CAMOUFLAGED_CHANCE):
        to_scene_colour = cv2.mean(canvas.colour)[:3] / sprite.mean_colour
        sprite = sprite.tinted(to_scene_colour * log_uniform(rng, 0.7, 1.4))
    else:
        sprite = sprite.tinted(log_uniform(rng, 0.6, 1.15))
    shadow_offset_px = rng.normal((0, 0.03), 0.04) * length_px
    softness_px = log_uniform(rng, 0.02, 0.1) * length_px
    canvas.drop_shadow(sprite.alpha, position + shadow_offset_px, softness_px, darkness=rng.uniform(0.1, 0.7))
    canvas.paste(sprite, position, class_id)


def _random_angle(nest: SceneNest, rng: Rng) -> float:
    upright_chance = UPRIGHT_CHANCE_FROM_ABOVE if nest.is_seen_from_above else UPRIGHT_CHANCE_FROM_SIDE
    if chance(rng, upright_chance):
        return rng.normal(0, 0.2)
    return rng.uniform(0, 2 * np.pi)


def _close_to_the_lens(bird: RgbaSprite, rng: Rng) -> RgbaSprite:
    """Returns the bird out of focus, and perhaps in the dark or burnt by the lamp."""
    sigma_px = rng.uniform(0.5, 2)
    colour = cv2.GaussianBlur(bird.colour, (0, 0), sigma_px)
    alpha = cv2.GaussianBlur(bird.alpha, (0, 0), sigma_px)
    return RgbaSprite(colour, alpha).tinted(rng.choice((0.25, 0.5, 1, 1.4)))
