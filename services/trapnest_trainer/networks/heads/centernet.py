"""Implements CenterNet's head (Zhou, Wang and Krähenbühl, 2019) on three scales, as ET-YOLO has it."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from trapnest_trainer.networks.heads.heatmap import MAX_LOG_SCALE, HeatmapHead, HeatmapTargets, PyramidLevel
from trapnest_trainer.networks.layers import upsample

# The paper's figures.
FOCAL_ALPHA = 2
FOCAL_BETA = 4
SIZE_LOSS_WEIGHT = 0.1

BASE_SIZE_CELLS = 4  # the size that an output of zero stands for
LEVELS = (
    PyramidLevel(stride=8, subdivision=1, min_box_px=0, max_box_px=64),
    PyramidLevel(stride=16, subdivision=1, min_box_px=48, max_box_px=160),
    PyramidLevel(stride=32, subdivision=1, min_box_px=120, max_box_px=math.inf),
)


class CenterNetHead(HeatmapHead):
    """A heatmap head whose first four channels are a centre's offset from its cell's, and a width and a height."""

    nms_iou = 1.0  # picking peaks takes the place of NMS

    def __init__(self, in_channels: Sequence[int], class_count: int) -> None:
        super().__init__(in_channels, LEVELS, class_count)

    def _decode_boxes(self, channels: Tensor, centres: Tensor, level: PyramidLevel) -> Tensor:
        centres = centres + channels[..., :2] * level.cell_px
        half_sizes = channels[..., 2:].clamp(max=MAX_LOG_SCALE).exp() * (BASE_SIZE_CELLS * level.cell_px / 2)
        return torch.cat([centres - half_sizes, centres + half_sizes], -1)

    def _local_maxima(self, class_logits: Sequence[Tensor]) -> list[Tensor]:
        """Takes the maxima over the other classes and the neighbouring scales too, so that one bird gives one peak."""
        within_level = super()._local_maxima([logits.amax(1, keepdim=True) for logits in class_logits])
        maxima = list(within_level)
        for finer in range(len(within_level) - 1):
            coarser = finer + 1
            maxima[finer] = torch.maximum(maxima[finer], upsample(within_level[coarser]))
            maxima[coarser] = torch.maximum(maxima[coarser], functional.max_pool2d(within_level[finer], 2))
        return maxima

    def _heatmap_loss(self, logits: Tensor, heat: Tensor) -> Tensor:
        """Returns each cell's penalty-reduced focal loss."""
        scores = logits.sigmoid()
        at_peak = (1 - scores) ** FOCAL_ALPHA * -functional.logsigmoid(logits)
        elsewhere = (1 - heat) ** FOCAL_BETA * scores**FOCAL_ALPHA * -functional.logsigmoid(-logits)
        return torch.where(heat == 1, at_peak, elsewhere)

    def _box_weights(self, heatmaps: HeatmapTargets) -> Tensor:
        """Lets only the peak's own cell learn a box."""
        return (heatmaps.by_box == 1).float()

    def _box_loss(self, predicted: Tensor, target: Tensor, level: PyramidLevel) -> Tensor:
        """Returns the L1 loss of the centre and the size, in cells."""
        top_left_error, bottom_right_error = ((predicted - target) / level.cell_px).chunk(2, 1)
        centre_error = (top_left_error + bottom_right_error).abs() / 2
        size_error = (bottom_right_error - top_left_error).abs()
        loss: Tensor = (centre_error + SIZE_LOSS_WEIGHT * size_error).sum(1)
        return loss
