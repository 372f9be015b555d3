"""What a fault in a nest's picture means for its count, and the English for faults and advice."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trapnest.geometry import NestMap
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, AdviceCode, Box, FaultCode, PictureFault


class Wording(NamedTuple):
    problem: str
    """It follows "the picture", and may name the `value`."""
    cure: str


WORDING: dict[FaultCode | AdviceCode, Wording] = {
    "dark": Wording("is too dark", "Check the lamp, and that the camera switches to infrared"),
    "burnt_out": Wording("is burnt out", "Shade the nest from the sun, or dim the lamp or the exposure"),
    "blurred": Wording("is blurred", "Wipe the lens, and focus it on the bedding"),
    "covered": Wording("is covered", "Clear what hides the nest. If its bedding has changed for good, redraw it"),
    "moved": Wording("has shifted, since the camera was moved", "Put the camera back, or redraw its nests"),
    "small": Wording("is only {value} pixels across", "Move the camera closer, or use its main stream"),
    "dim": Wording("is dim", "Add light, or raise the exposure"),
    "hot_spot": Wording("has a hot spot over {value}% of the nest", "Shade the nest, or turn the lamp aside"),
    "soft": Wording("is not quite sharp", "Wipe the lens, and focus it on the bedding"),
}


def unknown_nests(
    faults: Mapping[str, PictureFault], boxes: Iterable[Box], nest_map: NestMap
) -> dict[str, PictureFault]:
    """The faults that stand, given what the detector found.

    A bird who fills her nest makes it white, black, smooth or out of focus, so where one is found the picture has no
    fault. Only a moved camera outranks her, since she may then be sitting in another nest.
    """
    birds = [box for box in boxes if box.score >= CONFIDENT_SCORE and kind_of(box.label) == "bird"]
    occupied = {nest_map.nest_of(bird.box) for bird in birds}
    return {nest: fault for nest, fault in faults.items() if fault.code == "moved" or nest not in occupied}
