"""Holds the layers that several architectures are built from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAKY_SLOPE = 0.1  # Darknet's


def conv_bn_relu(in_channels: int, out_channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Returns convolution, batch norm and ReLU, which ONNX Runtime fuses into one step."""
    return nn.Sequential(*_conv_bn(in_channels, out_channels, kernel, stride), nn.ReLU(inplace=True))


def conv_bn_leaky(in_channels: int, out_channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Returns Darknet's convolution, batch norm and leaky ReLU."""
    return nn.Sequential(*_conv_bn(in_channels, out_channels, kernel, stride), nn.LeakyReLU(LEAKY_SLOPE, inplace=True))


def _conv_bn(in_channels: int, out_channels: int, kernel: int, stride: int) -> list[nn.Module]:
    conv = nn.Conv2d(in_channels, out_channels, kernel, stride, padding=kernel // 2, bias=False)
    return [conv, nn.BatchNorm2d(out_channels)]


def yolo_conv_set(in_channels: int, out_channels: int, layer_count: int) -> nn.Sequential:
    """Returns YOLO's run of convolutions: 1x1 to `out_channels`, 3x3 to twice that, and so on, ending with a 1x1."""
    layers = [conv_bn_leaky(in_channels, out_channels, 1)]
    for _ in range(layer_count // 2):
        layers.append(conv_bn_leaky(out_channels, 2 * out_channels))
        layers.append(conv_bn_leaky(2 * out_channels, out_channels, 1))
    return nn.Sequential(*layers)


def upsample(features: Tensor) -> Tensor:
    """Doubles a map's width and height by repeating its cells."""
    doubled: Tensor = functional.interpolate(features, scale_factor=2)
    return doubled


class PyramidPath(nn.Module):
    """One path through a feature pyramid: top-down as in FPN, or bottom-up as in PANet.

    At each map, the previous result crosses a bridge, is concatenated with the map, and passes that map's trunk.
    Trunks and bridges are given in the order of the path. Maps go in and come out finest first.
    """

    def __init__(self, trunks: Sequence[nn.Module], bridges: Sequence[nn.Module], *, top_down: bool) -> None:
        super().__init__()
        self.trunks = nn.ModuleList(trunks)
        self.bridges = nn.ModuleList(bridges)
        self._top_down = top_down

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        path = list(maps)
        if self._top_down:
            path.reverse()
        first, *later = path[: len(self.trunks)]
        outputs = [self.trunks[0](first)]
        for features, trunk, bridge in zip(later, self.trunks[1:], self.bridges, strict=True):
            carried = bridge(outputs[-1])
            if self._top_down:  # bottom-up, the bridge itself has a stride
                carried = upsample(carried)
            outputs.append(trunk(torch.cat([carried, features], 1)))
        if self._top_down:
            outputs.reverse()
        return outputs


class PerLevel(nn.ModuleList):
    """A module for each map of a pyramid, applied side by side."""

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [module(features) for module, features in zip(self, maps, strict=True)]
