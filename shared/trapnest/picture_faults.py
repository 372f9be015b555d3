"""Says what a fault in a nest's picture means for its count, and words faults and advice for the command line."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trapnest.geometry import NestMap
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, AdviceCode, Box, FaultCode, PictureFault


class FaultWording(NamedTuple):
    """The English for one fault or one piece of advice. Pages translate it by its code."""

    problem: str
    """It follows "the picture", and may name the `value`."""
    cure: str


WORDING: dict[FaultCode | AdviceCode, FaultWording] = {
    "dark": FaultWording("is too dark", "Check the lamp, and that the camera switches to infrared"),
    "burnt_out": FaultWording("is burnt out", "Shade the nest from the sun, or dim the lamp or the exposure"),
    "blurred": FaultWording("is blurred", "Wipe the lens, and focus it on the bedding"),
    "covered": FaultWording("is covered", "Clear what hides the nest. If its bedding has changed for good, redraw it"),
    "moved": FaultWording("has shifted, since the camera was moved", "Put the camera back, or redraw its nests"),
    "small": FaultWording("is only {value} pixels across", "Move the camera closer, or use its main stream"),
    "dim": FaultWording("is dim", "Add light, or raise the exposure"),
    "hot_spot": FaultWording("has a hot spot over {value}% of the nest", "Shade the nest, or turn the lamp aside"),
    "soft": FaultWording("is not quite sharp", "Wipe the lens, and focus it on the bedding"),
}


def unknown_nests(
    faults: Mapping[str, PictureFault], boxes: Iterable[Box], nest_map: NestMap
) -> dict[str, PictureFault]:
    """Returns the faults that stand, by nest, given what the detector found.

    A bird who fills her nest makes it white, black, smooth or out of focus, so where one is found the picture has no
    fault. Only a moved camera outranks her, since she may then be sitting in another nest.
    """
    birds = [box for box in boxes if box.score >= CONFIDENT_SCORE and kind_of(box.label) == "bird"]
    occupied = {nest_map.nest_of(bird.box) for bird in birds}
    return {nest: fault for nest, fault in faults.items() if fault.code == "moved" or nest not in occupied}
