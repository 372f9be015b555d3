"""Builds the strong network: a small detector on the frozen encoder's features, with a stem of its own for edges.

The encoder knows what an egg or a bird is on any camera, but only for each patch of 16 px. The stem, which is the
first layers of the shipped quick network, supplies the outlines that part two touching eggs.
"""

import math

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from trapnest.vision.encoder import FEATURE_CHANNELS
from trapnest_trainer.networks.base import Network
from trapnest_trainer.networks.heads.heatmap import HeatmapHead, PyramidLevel
from trapnest_trainer.networks.layers import conv_bn_relu, upsample
from trapnest_trainer.networks.nest import DEFAULT_BACKBONE

FINE_CHANNELS = 64
MIDDLE_CHANNELS = 128
COARSE_CHANNELS = 128
STEM_CHANNELS = 64
COARSE_BLOCKS = 3
LEVELS = (
    PyramidLevel(stride=8, subdivision=2, min_box_px=0, max_box_px=72),
    PyramidLevel(stride=16, subdivision=1, min_box_px=48, max_box_px=176),
    PyramidLevel(stride=32, subdivision=1, min_box_px=120, max_box_px=math.inf),
)
FEATURE_DROPOUT = 0.2  # cached windows are trained on many times, and this keeps them from being overfitted
STEM_DROPOUT = 0.15  # the share of windows with no stem, so that the encoder's features must be enough


class MobileNetStem(nn.Module):
    """MobileNetV4's layers down to stride 8, under the names that they have in the quick network."""

    def __init__(self) -> None:
        super().__init__()
        mobilenet = timm.create_model(DEFAULT_BACKBONE, features_only=True)
        self.conv_stem = mobilenet.get_submodule("conv_stem")
        self.bn1 = mobilenet.get_submodule("bn1")
        self.blocks = nn.Sequential(mobilenet.get_submodule("blocks.0"), mobilenet.get_submodule("blocks.1"))

    def forward(self, pictures: Tensor) -> Tensor:
        edges: Tensor = self.blocks(self.bn1(self.conv_stem(pictures)))
        return edges


class ResidualBlock(nn.Sequential):
    """Two convolutions through a bottleneck of half the channels, with a skip connection around them."""

    def __init__(self, channels: int) -> None:
        super().__init__(conv_bn_relu(channels, channels // 2), conv_bn_relu(channels // 2, channels))

    def forward(self, input: Tensor) -> Tensor:
        squeeze, expand = self
        residual: Tensor = expand(squeeze(input))
        return input + residual


class FusionNeck(nn.Module):
    """The neck that makes maps at strides 8, 16 and 32 from the encoder's features and the stem's edges."""

    def __init__(self) -> None:
        super().__init__()
        projected_channels = MIDDLE_CHANNELS + FINE_CHANNELS
        self.norm = nn.BatchNorm1d(FEATURE_CHANNELS, affine=False)
        self.project = conv_bn_relu(FEATURE_CHANNELS, projected_channels, 1)
        self.middle_in = nn.Sequential(
            conv_bn_relu(projected_channels, MIDDLE_CHANNELS, 1), ResidualBlock(MIDDLE_CHANNELS)
        )
        self.coarse = nn.Sequential(
            conv_bn_relu(MIDDLE_CHANNELS, COARSE_CHANNELS, stride=2),
            *(ResidualBlock(COARSE_CHANNELS) for _ in range(COARSE_BLOCKS)),
        )
        self.middle = ResidualBlock(MIDDLE_CHANNELS)
        self.middle_down = nn.Sequential(
            conv_bn_relu(MIDDLE_CHANNELS + projected_channels, 4 * FINE_CHANNELS, 1), nn.PixelShuffle(2)
        )
        self.stem_in = conv_bn_relu(STEM_CHANNELS, FINE_CHANNELS, 1)
        self.fine = nn.Sequential(conv_bn_relu(FINE_CHANNELS, FINE_CHANNELS), ResidualBlock(FINE_CHANNELS))

    def forward(self, edges: Tensor, features: Tensor) -> list[Tensor]:
        normalised = self.norm(features.flatten(0, 2)).view_as(features)
        channels_first = normalised.permute(0, 3, 1, 2)
        projected = self.project(functional.dropout2d(channels_first, FEATURE_DROPOUT, self.training))
        middle = self.middle_in(projected)
        coarse = self.coarse(middle)
        middle = self.middle(middle + upsample(coarse))
        edges = self.stem_in(edges)
        if self.training:
            keeps_stem = torch.rand(len(edges), 1, 1, 1, device=edges.device) > STEM_DROPOUT
            edges = edges * keeps_stem
        fine = self.fine(edges + self.middle_down(torch.cat([middle, projected], 1)))
        return [fine, middle, coarse]


class StrongNetwork(Network):
    """The strong network. Its `forward` takes the pictures and the encoder's features of them."""

    def __init__(self, class_count: int) -> None:
        neck_channels = (FINE_CHANNELS, MIDDLE_CHANNELS, COARSE_CHANNELS)
        super().__init__(MobileNetStem(), FusionNeck(), HeatmapHead(neck_channels, LEVELS, class_count))
