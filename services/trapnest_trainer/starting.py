"""The network that a run starts from, and the sizes that it will work at."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trapnest.errors import InputError
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.model import SHIPPED
from trapnest.vision.native import STRIDE_PX, NativeFormat
from trapnest_trainer import model_file
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.networks.backbones import Unreachable
from trapnest_trainer.networks.blocks import Design, Network
from trapnest_trainer.photos import Album
from trapnest_trainer.request import DEFAULT_ARCH, TrainRequest
from trapnest_trainer.tiles import LARGEST_WHOLE_PX, SMALL_BOX_PX

CROP_PX = 208  # the most that keeps a nest under a quarter of YOLO26n's time
LEAST_NEST_WHOLE_PX = 384  # below this, an egg that shows only as a sliver in a heap is lost
LEAST_FIELD_WHOLE_PX = 320
FIELD_BOX_PX = 22  # a green fruit among leaves needs more pixels than an egg on straw
FIELD_BACKBONE = "mobilenetv3_large_100.ra_in1k"  # half as quick as the shipped one, but it tells species apart
CLUSTER_OVERLAP = 0.55  # fruit in a cluster cover each other more than eggs in a nest do


class Knowledge(Enum):
    NOTHING = auto()
    BACKBONE = auto()
    MODEL = auto()


class Start(NamedTuple):
    network: Network
    arch: str
    design: Design
    knowledge: Knowledge
    origin: str


def starting_point(order: TrainRequest, album: Album, on_gpu: bool, say: Callable[[str], None]) -> Start:
    if order.start:
        return _from_model(order.start, order, album)
    arch = order.arch or DEFAULT_ARCH
    architecture = ARCHITECTURES[arch]
    if order.width and not architecture.cpu_width:
        raise InputError(f"--arch {arch} has one width only. Leave --width out; --backbone sets its size.")
    width = order.width or (1 if on_gpu else architecture.cpu_width or 1)
    design = Design(len(album.classes), order.backbone, order.pretrained, width)
    if order.backbone or not order.pretrained:
        return _new(arch, design)
    if backbone := (architecture.pretrained if width == 1 else None) or _default_backbone(arch, album):
        say(f"Fetching the pretrained backbone {backbone}, unless it is here already.")
        try:
            return _new(arch, replace(design, backbone=backbone))
        except Unreachable:
            say(f"The pretrained backbone {backbone} could not be downloaded. Expect less accuracy without it.")
    return _from_model(SHIPPED, order, album) if arch == DEFAULT_ARCH else _new(arch, replace(design, pretrained=False))


def _default_backbone(arch: str, album: Album) -> str | None:
    return FIELD_BACKBONE if arch == DEFAULT_ARCH and not album.of_nests else None


def _new(arch: str, design: Design) -> Start:
    for chatty in ("timm", "httpx", "httpx2", "huggingface_hub"):  # they list each request, and each weight unused
        logging.getLogger(chatty).setLevel(logging.ERROR)
    network = ARCHITECTURES[arch].build(design)
    if design.pretrained:
        return Start(network, arch, design, Knowledge.BACKBONE, f"the backbone {design.backbone}")
    network.requires_grad_(True)  # what a builder freezes is worth keeping only if it was learnt
    return Start(network, arch, design, Knowledge.NOTHING, "random weights")


def _from_model(path: Path, order: TrainRequest, album: Album) -> Start:
    known, teacher = model_file.read(path)
    for option, asked, found in (("arch", order.arch, known.arch), ("width", order.width, known.width)):
        if asked not in (None, found):
            raise InputError(f"{path} is of --{option} {found}, not {asked}. Leave one of the two out.")
    design = Design(len(album.classes), known.backbone, width=known.width)
    network = ARCHITECTURES[known.arch].build(design)
    network.backbone, network.neck = teacher.backbone, teacher.neck
    network.head.inherit(teacher.head, [nearest_class(name, known.classes) for name in album.classes])
    return Start(network, known.arch, design, Knowledge.MODEL, "the shipped model" if path == SHIPPED else path.name)


def nearest_class(name: str, known: list[str]) -> int | None:
    """The class of the same name or, failing that, of the same kind."""
    same = [index for index, other in enumerate(known) if other.casefold() == name.casefold()]
    alike = [index for index, other in enumerate(known) if kind_of(name) and kind_of(other) == kind_of(name)]
    return next(iter(same + alike), None)


def describe(start: Start, order: TrainRequest, album: Album) -> NativeFormat:
    """With neutral thresholds."""
    square_px = ARCHITECTURES[start.arch].square_px
    small_things = not (album.of_nests or album.close_ups)
    return NativeFormat(
        arch=start.arch,
        backbone=start.design.backbone,
        width=start.design.width,
        classes=album.classes,
        crop_px=order.nest_size or CROP_PX,
        whole_px=order.size or square_px or whole_px_for(album),
        square=square_px is not None,
        tile_px=album.picture_px if small_things else None,
        thresholds=[CONFIDENT_SCORE] * len(album.classes),
        overlap=max(start.network.head.overlap, CLUSTER_OVERLAP if small_things else 0),
        exclusive=not album.of_nests,
    )


def whole_px_for(album: Album) -> int:
    box_px, least_px = (SMALL_BOX_PX, LEAST_NEST_WHOLE_PX) if album.of_nests else (FIELD_BOX_PX, LEAST_FIELD_WHOLE_PX)
    needed_px = math.ceil(box_px / max(album.box_size(0.1), 1e-3) / STRIDE_PX) * STRIDE_PX
    return int(np.clip(needed_px, least_px, LARGEST_WHOLE_PX))
