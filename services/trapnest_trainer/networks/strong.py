"""The strong network: a small detector on the frozen encoder's features, with a stem of its own for fine edges.

The encoder knows what an egg or a bird is on any camera, but only for each patch of 16 px. The stem, which is the
first layers of the shipped quick network, supplies the outlines that part two touching eggs.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from trapnest.vision.encoder import FEATURE_CHANNELS
from trapnest_trainer.networks.blocks import Network, conv_unit
from trapnest_trainer.networks.centre_head import CentreHead, Level
from trapnest_trainer.networks.nest import DEFAULT_BACKBONE

FINE, MIDDLE, COARSE = WIDTHS = (64, 128, 128)
STEM_CHANNELS = 64
LEVELS = (Level(8, 2, 0, 72), Level(16, 1, 48, 176), Level(32, 1, 120, float("inf")))
FEATURE_DROPOUT = 0.2  # windows are learnt many times over, and this keeps them from being learnt by heart
STEM_DROPOUT = 0.15  # the share of windows with no stem, so that the encoder's word must be enough


class Stem(nn.Module):
    """MobileNetV4's layers down to stride 8, under the names that they have in the quick network."""

    def __init__(self) -> None:
        super().__init__()
        whole = timm.create_model(DEFAULT_BACKBONE, features_only=True)
        self.conv_stem, self.bn1 = whole.get_submodule("conv_stem"), whole.get_submodule("bn1")
        self.blocks = nn.Sequential(whole.get_submodule("blocks.0"), whole.get_submodule("blocks.1"))

    def forward(self, pictures: Tensor) -> Tensor:
        edges: Tensor = self.blocks(self.bn1(self.conv_stem(pictures)))
        return edges


class Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(conv_unit(width, width // 2), conv_unit(width // 2, width))

    def forward(self, input: Tensor) -> Tensor:
        squeeze, expand = self
        change: Tensor = expand(squeeze(input))
        return input + change


class Fusion(nn.Module):
    """Makes maps at strides 8, 16 and 32 from the encoder's features and the stem's edges."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(FEATURE_CHANNELS, affine=False)
        self.project = conv_unit(FEATURE_CHANNELS, MIDDLE + FINE, 1)
        self.middle_in = nn.Sequential(conv_unit(MIDDLE + FINE, MIDDLE, 1), Residual(MIDDLE))
        self.coarse = nn.Sequential(conv_unit(MIDDLE, COARSE, stride=2), *(Residual(COARSE) for _ in range(3)))
        self.middle = Residual(MIDDLE)
        self.middle_down = nn.Sequential(conv_unit(2 * MIDDLE + FINE, 4 * FINE, 1), nn.PixelShuffle(2))
        self.stem_in = conv_unit(STEM_CHANNELS, FINE, 1)
        self.fine = nn.Sequential(conv_unit(FINE, FINE), Residual(FINE))

    def forward(self, edges: Tensor, features: Tensor) -> list[Tensor]:
        features = self.norm(features.flatten(0, 2)).view_as(features).permute(0, 3, 1, 2)
        projected = self.project(functional.dropout2d(features, FEATURE_DROPOUT, self.training))
        middle = self.middle_in(projected)
        coarse = self.coarse(middle)
        middle = self.middle(middle + functional.interpolate(coarse, scale_factor=2))
        edges = self.stem_in(edges)
        if self.training:
            edges = edges * (torch.rand(len(edges), 1, 1, 1, device=edges.device) > STEM_DROPOUT)
        fine = self.fine(edges + self.middle_down(torch.cat([middle, projected], 1)))
        return [fine, middle, coarse]


class StrongNetwork(Network):
    def __init__(self, classes: int) -> None:
        super().__init__(Stem(), Fusion(), CentreHead(WIDTHS, LEVELS, classes))
