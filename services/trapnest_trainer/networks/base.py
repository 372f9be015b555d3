"""Defines what the training loop and the exporter ask of any network and of any detection head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

CHANNEL_MULTIPLE = 8  # SIMD kernels work on this many channels at once
OUTPUT_WEIGHT_DEVIATION = 0.01  # so that a new head's first predictions are its biases


@dataclass(frozen=True)
class NetworkSpec:
    """The choices from which an architecture builds a network."""

    class_count: int
    backbone: str | None = None
    """timm's name for a backbone, in place of the architecture's own."""
    pretrained: bool = False
    """Whether to fetch that backbone's weights."""
    width: float = 1
    """The width multiplier."""

    def scale_channels(self, channels: int) -> int:
        return max(round(channels * self.width / CHANNEL_MULTIPLE), 1) * CHANNEL_MULTIPLE


class Targets(NamedTuple):
    """The ground-truth boxes of a batch. Each tensor has a row for each box."""

    image_index: Tensor
    class_id: Tensor
    corners: Tensor
    """Left, top, right and bottom, in input pixels."""
    is_positive: Tensor
    """False for an ignored box, which the loss takes neither as an object nor as background."""

    @property
    def sizes(self) -> Tensor:
        """The width and height of each box."""
        return self.corners[:, 2:] - self.corners[:, :2]

    def select(self, mask: Tensor) -> "Targets":
        return Targets(*(column[mask] for column in self))

    def to(self, device: torch.device) -> "Targets":
        return Targets(*(column.to(device) for column in self))


class DetectionHead(nn.Module, ABC):
    """A 1x1 convolution on each feature map, finest first, with the loss and the decoding of what it predicts.

    Each cell of a map makes one or more predictions, such as one for each anchor. A prediction has `shared_channels`
    channels that do not depend on the class, and then one for each class.
    """

    shared_channels = 4
    steepness = 1.0
    """The factor by which its scores' log odds must be multiplied to read as probabilities."""
    nms_iou = 0.45
    """The IoU threshold of NMS. 1 turns NMS off."""

    def __init__(self, in_channels: Sequence[int], predictions_per_cell: Sequence[int], class_count: int) -> None:
        super().__init__()
        self._channels = self.shared_channels + class_count
        self.outputs = nn.ModuleList(
            nn.Conv2d(channels, self._channels * count, 1)
            for channels, count in zip(in_channels, predictions_per_cell, strict=True)
        )
        for weight, bias in self._parameters_by_channel():
            nn.init.normal_(weight, std=OUTPUT_WEIGHT_DEVIATION)
            bias.zero_()

    @abstractmethod
    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """Returns the predictions for each map, in any form that `loss` and `candidates` understand."""

    @abstractmethod
    def loss(self, predictions: Sequence[Tensor], targets: Targets) -> Tensor:
        """Returns the batch's loss as a scalar. A batch may have no boxes at all."""

    @abstractmethod
    def candidates(self, predictions: Sequence[Tensor]) -> Tensor:
        """Returns the model file's output: `[batch, places, 4 + classes]`, as `trapnest.vision.native` describes it.

        It is traced into the ONNX graph, so it must work at any input size and may not branch on values.
        """

    def transfer_from(self, source: "DetectionHead", source_class_ids: Sequence[int | None]) -> None:
        """Copies the weights of a head for other classes. `source_class_ids` gives its class for each of ours."""
        source_channels = {channel: channel for channel in range(self.shared_channels)}
        for class_id, source_class_id in enumerate(source_class_ids):
            if source_class_id is not None:
                source_channels[self.shared_channels + class_id] = self.shared_channels + source_class_id
        pairs = zip(self._parameters_by_channel(), source._parameters_by_channel(), strict=True)
        for (weight, bias), (source_weight, source_bias) in pairs:
            for channel, source_channel in source_channels.items():
                weight[channel] = source_weight[source_channel]
                bias[channel] = source_bias[source_channel]
        for buffer, source_buffer in zip(self.buffers(), source.buffers(), strict=True):
            buffer.copy_(source_buffer)

    def _parameters_by_channel(self) -> list[list[Tensor]]:
        """Returns views of each map's weight and bias, indexed by channel and then by prediction within the cell."""
        shape = (self._channels, -1)
        views = []
        for conv in self.outputs:
            views.append([torch.unflatten(parameter.data, 0, shape) for parameter in conv.parameters()])
        return views

    def _convolve(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """Applies the output convolutions. The results are float32, since a loss in bfloat16 would be too coarse."""
        return [conv(features).float() for conv, features in zip(self.outputs, maps, strict=True)]


class Network(nn.Module):
    """A detector in its three usual parts."""

    def __init__(self, backbone: nn.Module, neck: nn.Module, head: DetectionHead) -> None:
        super().__init__()
        self.backbone = backbone
        self.neck = neck
        self.head = head

    def forward(self, pictures: Tensor, *features: Tensor) -> list[Tensor]:
        """Returns the head's predictions. Only the strong network takes `features`, which are the encoder's."""
        return list(self.head(self.neck(self.backbone(pictures), *features)))

    def transfer_from(self, source: "Network", source_class_ids: Sequence[int | None]) -> None:
        """Takes over a trained network's backbone and neck, and what its head has learnt of matching classes."""
        self.backbone = source.backbone
        self.neck = source.neck
        self.head.transfer_from(source.head, source_class_ids)
