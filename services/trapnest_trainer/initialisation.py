"""Chooses the weights that the quick network starts from, and the sizes that it will work at."""

import logging
import math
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
from trapnest_trainer.data.tiles import MAX_WHOLE_PX, SMALL_BOX_PX, SMALL_BOX_QUANTILE
from trapnest_trainer.data.training_set import TrainingSet
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.networks.backbones import BackboneDownloadError
from trapnest_trainer.networks.base import Network, NetworkSpec
from trapnest_trainer.request import DEFAULT_ARCH, Reporter, TrainRequest

CROP_PX = 208  # the most that keeps a nest under a quarter of YOLO26n's time
MIN_NEST_WHOLE_PX = 384  # below this, an egg that shows only as a sliver in a heap is lost
MIN_FIELD_WHOLE_PX = 320
FIELD_SMALL_BOX_PX = 22  # a green fruit among leaves needs more pixels than an egg on straw
FIELD_BACKBONE = "mobilenetv3_large_100.ra_in1k"  # half as quick as the shipped one, but it tells species apart
CLUSTER_NMS_IOU = 0.55  # fruit in a cluster cover each other more than eggs in a nest do
_VERBOSE_LOGGERS = ("timm", "httpx", "httpx2", "huggingface_hub")  # they list each request, and each unused weight


class Pretraining(Enum):
    """How much of a network has been trained before the run."""

    NONE = auto()
    BACKBONE = auto()
    WHOLE_MODEL = auto()


class InitialNetwork(NamedTuple):
    """The network that a run starts from."""

    network: Network
    arch: str
    spec: NetworkSpec
    pretraining: Pretraining
    origin: str
    """Where its weights came from, in words for the user."""


def initial_network(request: TrainRequest, training_set: TrainingSet, on_gpu: bool, report: Reporter) -> InitialNetwork:
    """Builds the network from the best weights at hand.

    In order, those are: what the request names, a pretrained backbone that suits the data, the shipped model, and
    random weights.
    """
    if request.start:
        return _from_model_file(request.start, request, training_set)
    arch = request.arch or DEFAULT_ARCH
    width = _width(request, arch, on_gpu)
    spec = NetworkSpec(len(training_set.classes), request.backbone, request.pretrained, width)
    if request.backbone or not request.pretrained:
        return _build_new(arch, spec)
    if backbone := _default_pretrained_backbone(arch, width, training_set):
        report(f"Fetching the pretrained backbone {backbone}, unless it is here already.")
        try:
            return _build_new(arch, replace(spec, backbone=backbone))
        except BackboneDownloadError:
            report(f"The pretrained backbone {backbone} could not be downloaded. Expect less accuracy without it.")
    if arch == DEFAULT_ARCH:
        return _from_model_file(SHIPPED, request, training_set)
    return _build_new(arch, replace(spec, pretrained=False))


def nearest_class(name: str, known: list[str]) -> int | None:
    """Returns the index of the known class with the same name or, failing that, of the same kind."""
    for index, other in enumerate(known):
        if other.casefold() == name.casefold():
            return index
    kind = kind_of(name)
    for index, other in enumerate(known):
        if kind and kind_of(other) == kind:
            return index
    return None


def initial_format(initial: InitialNetwork, request: TrainRequest, training_set: TrainingSet) -> NativeFormat:
    """Returns the model's metadata, with thresholds that leave its scores raw."""
    square_px = ARCHITECTURES[initial.arch].square_px
    nms_iou = initial.network.head.nms_iou
    tile_px = None
    shows_small_objects = not training_set.shows_nests and not training_set.shows_close_ups
    if shows_small_objects:
        nms_iou = max(nms_iou, CLUSTER_NMS_IOU)
        tile_px = training_set.picture_px
    return NativeFormat(
        arch=initial.arch,
        backbone=initial.spec.backbone,
        width=initial.spec.width,
        classes=training_set.classes,
        crop_px=request.nest_size or CROP_PX,
        whole_px=request.size or _default_whole_px(square_px, training_set),
        square=square_px is not None,
        tile_px=tile_px,
        thresholds=[CONFIDENT_SCORE] * len(training_set.classes),
        overlap=nms_iou,
        exclusive=not training_set.shows_nests,
    )


def _width(request: TrainRequest, arch: str, on_gpu: bool) -> float:
    cpu_width = ARCHITECTURES[arch].cpu_width
    if request.width:
        if not cpu_width:
            raise InputError(f"--arch {arch} has one width only. Leave --width out; --backbone sets its size.")
        return request.width
    if cpu_width and not on_gpu:
        return cpu_width
    return 1


def _default_pretrained_backbone(arch: str, width: float, training_set: TrainingSet) -> str | None:
    own_backbone = ARCHITECTURES[arch].pretrained_backbone
    if own_backbone and width == 1:
        return own_backbone
    if arch == DEFAULT_ARCH and not training_set.shows_nests:
        return FIELD_BACKBONE
    return None


def _build_new(arch: str, spec: NetworkSpec) -> InitialNetwork:
    for name in _VERBOSE_LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)
    network = ARCHITECTURES[arch].build(spec)
    if spec.pretrained:
        return InitialNetwork(network, arch, spec, Pretraining.BACKBONE, f"the backbone {spec.backbone}")
    network.requires_grad_(True)  # what a builder freezes is worth keeping only if it was trained
    return InitialNetwork(network, arch, spec, Pretraining.NONE, "random weights")


def _from_model_file(path: Path, request: TrainRequest, training_set: TrainingSet) -> InitialNetwork:
    """Takes a trained model's backbone and neck, and of its head the classes that match the training set's."""
    source_format, source = model_file.read(path)
    _require_same_option(path, "arch", request.arch, source_format.arch)
    _require_same_option(path, "width", request.width, source_format.width)
    spec = NetworkSpec(len(training_set.classes), source_format.backbone, width=source_format.width)
    network = ARCHITECTURES[source_format.arch].build(spec)
    network.transfer_from(source, [nearest_class(name, source_format.classes) for name in training_set.classes])
    origin = "the shipped model" if path == SHIPPED else path.name
    return InitialNetwork(network, source_format.arch, spec, Pretraining.WHOLE_MODEL, origin)


def _require_same_option(path: Path, option: str, requested: object, in_file: object) -> None:
    if requested not in (None, in_file):
        raise InputError(f"{path} is of --{option} {in_file}, not {requested}. Leave one of the two out.")


def _default_whole_px(square_px: int | None, training_set: TrainingSet) -> int:
    """Returns the architecture's own input size, or else the least at which the small boxes get enough pixels."""
    if square_px:
        return square_px
    if training_set.shows_nests:
        small_box_px = SMALL_BOX_PX
        min_px = MIN_NEST_WHOLE_PX
    else:
        small_box_px = FIELD_SMALL_BOX_PX
        min_px = MIN_FIELD_WHOLE_PX
    small_box_share = max(training_set.box_size(SMALL_BOX_QUANTILE), 1e-3)
    needed_px = math.ceil(small_box_px / small_box_share / STRIDE_PX) * STRIDE_PX
    return int(np.clip(needed_px, min_px, MAX_WHOLE_PX))
