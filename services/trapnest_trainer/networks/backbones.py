"""Builds backbones from timm, cut down to their feature maps at strides 8, 16 and 32."""

from dataclasses import replace
from typing import Any

import timm
from timm.models.cspnet import model_cfgs
from torch import nn

from trapnest.errors import InputError
from trapnest_trainer.networks.base import NetworkSpec

STRIDES = (8, 16, 32)


class BackboneDownloadError(InputError):
    """A backbone exists, but its weights could not be fetched."""


def timm_backbone(name: str, pretrained: bool, **overrides: Any) -> tuple[Any, list[int]]:
    """Returns the backbone, and the channels of each of its maps."""
    try:
        backbone: Any = timm.create_model(name, pretrained, features_only=True, out_indices=(-3, -2, -1), **overrides)
    except (RuntimeError, OSError, ValueError) as error:
        cause = f"cannot load the timm backbone {name!r} ({str(error).splitlines()[0]})."
        if timm.is_model(name):
            raise BackboneDownloadError(f"{cause} Check its name and the network, or leave --backbone out.") from error
        raise InputError(f"{cause} Try resnet18.a1_in1k, or leave --backbone out.") from error
    if tuple(backbone.feature_info.reduction()) != STRIDES:
        raise InputError(f"the backbone {name!r} has no feature maps at strides 8, 16 and 32. Try resnet18.a1_in1k.")
    channels: list[int] = backbone.feature_info.channels()
    if name.startswith(("mobilenetv3", "mobilenetv4")):
        # Their last block only widens the map for a classifier.
        channels[-1] = backbone.blocks[-1][0].conv.in_channels
        backbone.blocks[-1] = nn.Identity()
        _freeze_early_layers(backbone, name)
    return backbone, channels


def darknet_backbone(name: str, spec: NetworkSpec, activation: str | type[nn.Module]) -> tuple[Any, list[int]]:
    """Returns timm's Darknet of this name at the spec's width, unless the spec names a backbone of its own."""
    if spec.backbone:
        return timm_backbone(spec.backbone, spec.pretrained)
    full_width: Any = model_cfgs[name]
    stem = replace(full_width.stem, out_chs=spec.scale_channels(full_width.stem.out_chs))
    stages = replace(full_width.stages, out_chs=tuple(map(spec.scale_channels, full_width.stages.out_chs)))
    return timm_backbone(name, False, stem=stem, stages=stages, act_layer=activation)


def _freeze_early_layers(mobilenet: Any, name: str) -> None:
    """Freezes the edge filters, which suit any picture and are dear to train."""
    layers = [mobilenet.conv_stem, mobilenet.bn1]
    if name.startswith("mobilenetv3"):
        layers += mobilenet.blocks[:2]
    for layer in layers:
        layer.requires_grad_(False)
