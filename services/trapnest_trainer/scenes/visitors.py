"""Who is at the nest: a bird who sits, stands or passes, a keeper's hand, or something that is no bird at all."""

import cv2
import numpy as np

from trapnest_trainer.examples import Floats, Random, log_uniform
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.nests import Nest
from trapnest_trainer.scenes.paint import Sprite, blurred, lit

BIRD_EGGS = (3.2, 7)  # a bird's length, in lengths of her egg


def whitened(bird: Sprite, random: Random) -> Sprite:
    """A white bird with the shape and feathers of a coloured one. Most farm geese are white, and few photos' are."""
    grey = bird.colour.mean(2) + 25
    side_px = max(grey.shape)
    feathers = (grey / blurred(grey, side_px * 0.025)) ** random.uniform(0.15, 0.45)
    roundness = blurred(bird.alpha, side_px * 0.06)
    lit_from_above = roundness - np.roll(roundness, int(side_px * 0.05), 0)
    brightness = feathers * (0.68 + 0.25 * roundness + 0.3 * lit_from_above) * (grey / grey.mean()) ** 0.08
    return Sprite(lit(np.array([236, 240, 243]) * random.normal(1, 0.02, 3), brightness), bird.alpha)


def bring_bird(canvas: Canvas, nest: Nest, bird: Sprite, kind: int | None, random: Random) -> None:
    length_px = float(np.clip(nest.egg_px * random.uniform(*BIRD_EGGS), 0.5 * nest.size_px, 1.2 * nest.size_px))
    place = nest.hollow + random.normal(0, 0.1 * nest.size_px, 2)
    match random.choice(("sitting", "standing", "beside", "passing"), p=(0.4, 0.27, 0.18, 0.15)):
        case "sitting":
            place[1] -= length_px * 0.25 * np.cos(nest.elevation)
        case "standing":  # the eggs show beneath her, in her shadow
            canvas.shadow(bird.posed(length_px, 0, squash=0.6).alpha, place, 0.12 * length_px, random.uniform(0, 0.6))
            place[1] -= length_px * random.uniform(0.3, 0.5)
        case "beside":
            place[0] += length_px * random.uniform(0.25, 0.55) * random.choice((-1, 1))
        case _:  # close to the lens: large, out of focus, and either in the dark or burnt by the lamp
            place += random.normal(0, 0.25 * nest.size_px, 2)
            length_px *= random.uniform(1.1, 1.6)
            softness = random.uniform(0.5, 2)
            bird = Sprite(*(cv2.GaussianBlur(layer, (0, 0), softness) for layer in bird))
            bird = bird.tinted(random.choice((0.25, 0.5, 1, 1.4)))
    set_down(canvas, nest, bird, place, length_px, kind, random)


def set_down(
    canvas: Canvas, nest: Nest, thing: Sprite, place: Floats, length_px: float, kind: int | None, random: Random
) -> None:
    upright = random.random() < (0.45 if nest.from_above else 0.92)
    angle = random.normal(0, 0.2) if upright else random.uniform(0, 2 * np.pi)
    posed = thing.posed(length_px, angle, random.random() < 0.5, random.uniform(0.8, 1.15))
    if random.random() < 0.2:  # nearly the colour of what is around it
        posed = posed.tinted(cv2.mean(canvas.colour)[:3] / posed.mean_colour * log_uniform(random, 0.7, 1.4))
    else:
        posed = posed.tinted(log_uniform(random, 0.6, 1.15))
    offset = random.normal((0, 0.03), 0.04) * length_px
    canvas.shadow(posed.alpha, place + offset, log_uniform(random, 0.02, 0.1) * length_px, random.uniform(0.1, 0.7))
    canvas.paste(posed, place, kind)
