"""Lists the architectures that `trapnest train --arch` can build. Each is a backbone, a neck and a detection head.

To add an architecture:

1. Write a module here with a function `build(spec: NetworkSpec) -> Network`.
2. Give it a name in `ARCHITECTURES` below. Model files store that name, so it never changes.

Training, export, `--start` and detection then work with it. docs/contributing.md has the
details, and the steps for a head.

The attribute names of torch modules are the keys of the weights in model files. Renaming one in a released network
would stop its models from serving as `--start`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from trapnest_trainer.networks import nest, tiny, yolov3, yolov4
from trapnest_trainer.networks.base import Network, NetworkSpec


class Architecture(NamedTuple):
    """How to build one kind of network, and the defaults that come with it."""

    build: Callable[[NetworkSpec], Network]
    square_px: int | None = None
    """Its paper stretches every picture to a square of this side. With None, the size suits the data."""
    recipe: str | None = None
    """The name of its paper's recipe. With None, the recipe suits the data."""
    pretrained_backbone: str | None = None
    """timm's name for its backbone with ImageNet weights, which exist at full width only."""
    cpu_width: float | None = None
    """The width multiplier at which a CPU can train it. With None, it has one width only."""


ARCHITECTURES = {
    "nest": Architecture(nest.build),
    "yolov4": Architecture(
        yolov4.build, square_px=416, recipe="goose", pretrained_backbone="cspdarknet53.ra_in1k", cpu_width=0.25
    ),
    "tiny-yolov3": Architecture(tiny.build_tiny_yolov3, square_px=416, recipe="pheasant", cpu_width=0.5),
    "et-yolo": Architecture(tiny.build_et_yolo, square_px=416, recipe="pheasant", cpu_width=0.5),
    "yolov3": Architecture(
        yolov3.build, square_px=512, recipe="jujube", pretrained_backbone="darknet53.c2ns_in1k", cpu_width=0.25
    ),
    "yolov3-se": Architecture(
        partial(yolov3.build, squeeze_excite=True),
        square_px=512,
        recipe="jujube",
        pretrained_backbone="darknet53.c2ns_in1k",
        cpu_width=0.25,
    ),
}
