"""Pieces that networks share, and what the training loop asks of any network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.1  # Darknet's


@dataclass(frozen=True)
class Design:
    classes: int
    backbone: str | None = None  # timm's name for one, in place of the network's own
    pretrained: bool = False  # whether to fetch that backbone's weights
    width: float = 1

    def narrowed(self, channels: int) -> int:
        return max(round(channels * self.width / 8), 1) * 8


class Truth(NamedTuple):
    """A batch's boxes, one a row."""

    picture: Tensor  # the index in the batch
    kind: Tensor  # the index of the class
    corners: Tensor  # in input pixels
    sure: Tensor  # False for what barely shows, which is to be taught neither as there nor as absent


class Head(nn.Module, ABC):
    """Turns feature maps, finest first, into predictions, and knows what those mean.

    Each place of a map makes several predictions, its `copies`. Each has `common` channels, then one for each class.
    """

    common = 4
    steepness = 1.0
    """What its scores' log odds must be multiplied by to read as chances."""
    overlap = 0.45
    """Of two boxes of a class with a greater IoU, the weaker goes. 1 is no suppression."""

    def __init__(self, widths: Sequence[int], copies: Sequence[int], classes: int) -> None:
        super().__init__()
        self._channels = self.common + classes
        self.outputs = nn.ModuleList(
            nn.Conv2d(width, self._channels * count, 1) for width, count in zip(widths, copies, strict=True)
        )
        for weight, bias in self._by_channel():
            nn.init.normal_(weight, std=0.01)
            bias.zero_()

    @abstractmethod
    def loss(self, predictions: Sequence[Tensor], truth: Truth) -> Tensor: ...

    @abstractmethod
    def candidates(self, predictions: Sequence[Tensor]) -> Tensor:
        """The model file's output, as `trapnest.vision.native` describes it."""

    def inherit(self, other: "Head", sources: Sequence[int | None]) -> None:
        """Take over what a head for other classes has learnt; `sources` gives its class for each of ours."""
        pairs = [(channel, channel) for channel in range(self.common)]
        pairs += [(self.common + new, self.common + old) for new, old in enumerate(sources) if old is not None]
        for (weight, bias), (old_weight, old_bias) in zip(self._by_channel(), other._by_channel(), strict=True):
            for new, old in pairs:
                weight[new], bias[new] = old_weight[old], old_bias[old]
        for buffer, old_buffer in zip(self.buffers(), other.buffers(), strict=True):
            buffer.copy_(old_buffer)

    def _by_channel(self) -> list[list[Tensor]]:
        """Views of each map's weights and biases, indexed by channel and then by copy."""
        shape = (self._channels, -1)
        return [[torch.unflatten(part.data, 0, shape) for part in conv.parameters()] for conv in self.outputs]

    def _raw(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [conv(features).float() for conv, features in zip(self.outputs, maps, strict=True)]


class Network(nn.Module):
    def __init__(self, backbone: nn.Module, neck: nn.Module, head: Head) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head

    def forward(self, pictures: Tensor, *features: Tensor) -> list[Tensor]:
        """Only the strong network takes `features`, which are the encoder's."""
        return list(self.head(self.neck(self.backbone(pictures), *features)))


def conv_unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which ONNX Runtime fuses into one step."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def leaky_unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(*conv_unit(inputs, outputs, kernel, stride)[:2], nn.LeakyReLU(LEAK, inplace=True))


def alternating(inputs: int, outputs: int, count: int) -> nn.Sequential:
    """YOLO's run of convolutions: 1x1 to `outputs`, 3x3 to twice that, and so on, ending with a 1x1."""
    units = [leaky_unit(inputs, outputs, 1)]
    for _ in range(count // 2):
        units += [leaky_unit(outputs, 2 * outputs), leaky_unit(2 * outputs, outputs, 1)]
    return nn.Sequential(*units)


class Chain(nn.Module):
    """Walks the maps in order. What it has so far crosses a bridge, joins the next map, and passes that map's trunk."""

    def __init__(self, trunks: Sequence[nn.Module], bridges: Sequence[nn.Module], *, downwards: bool) -> None:
        """`downwards` goes from the coarsest map to the finest. Trunks and bridges come in the order of the walk."""
        super().__init__()
        self.trunks, self.bridges = nn.ModuleList(trunks), nn.ModuleList(bridges)
        self._order = -1 if downwards else 1

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        first, *rest = maps[:: self._order][: len(self.trunks)]
        outputs = [self.trunks[0](first)]
        for features, trunk, bridge in zip(rest, self.trunks[1:], self.bridges, strict=True):
            carried = bridge(outputs[-1])
            if self._order < 0:
                carried = functional.interpolate(carried, scale_factor=2)
            outputs.append(trunk(torch.cat([carried, features], 1)))
        return outputs[:: self._order]


class Each(nn.ModuleList):
    """A module for each map."""

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [module(features) for module, features in zip(self, maps, strict=True)]
