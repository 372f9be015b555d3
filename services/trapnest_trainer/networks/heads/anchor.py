"""Implements YOLO's anchor-based heads: each cell adjusts three anchor boxes, and gives each an objectness score."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, box_iou, complete_box_iou_loss

from trapnest_trainer.networks.base import DetectionHead, Targets

ANCHORS_PER_CELL = 3
OBJECTNESS = 4  # the channel after x, y, width and height
INITIAL_OBJECTNESS_LOGIT = -5.0  # nearly every anchor is empty
IGNORE_IOU = 0.5  # a predicted box that fits a target this well is not taught as empty
MAX_LOG_SCALE = 4  # of an anchor; keeps `exp` from overflowing early in training
K_MEANS_ROUNDS = 50
CENTRE_LOSS_WEIGHT = 2  # these two weigh the fit of a box against its objectness and class
CIOU_LOSS_WEIGHT = 3


def shape_iou(first: Tensor, second: Tensor) -> Tensor:
    """Returns the IoU of every pair of widths and heights, as if all the boxes had one centre."""
    intersection = torch.minimum(first[:, None], second).prod(2)
    return intersection / (first.prod(1)[:, None] + second.prod(1) - intersection)


def k_means(sizes: Tensor, count: int) -> Tensor:
    """Clusters widths and heights, smallest first. The distance is 1 - IoU, so that large boxes do not dominate."""
    by_area = sizes.prod(1).argsort()
    evenly_spaced = ((torch.arange(count) + 0.5) / count * len(sizes)).long()
    centres = sizes[by_area[evenly_spaced]]
    for _ in range(K_MEANS_ROUNDS):
        nearest = shape_iou(sizes, centres).argmax(1)[:, None].expand_as(sizes)
        centres = centres.scatter_reduce(0, nearest, sizes, "mean", include_self=False)
    return centres[centres.prod(1).argsort()]


class _AnchorAssignments(NamedTuple):
    """The anchors of one map that are responsible for a target. Each tensor has a row for each."""

    logits: Tensor
    predicted_corners: Tensor
    target_corners: Tensor
    anchor_sizes: Tensor
    stride: int


class AnchorHead(DetectionHead):
    """YOLOv3's head, in which the anchor most like a target is responsible for it."""

    shared_channels = 5
    anchors: Tensor
    """A width and a height in pixels, by map and then by anchor."""
    extra_anchor_iou = 1.0
    """Other anchors are responsible for a target too if their shapes have a greater IoU with it than this."""
    centre_range = 1.0
    """How many cells a centre can range over. Above one, it can reach a cell's edge with a finite logit."""

    def __init__(self, in_channels: Sequence[int], strides: Sequence[int], class_count: int) -> None:
        super().__init__(in_channels, [ANCHORS_PER_CELL] * len(in_channels), class_count)
        self._strides = strides
        self.register_buffer("anchors", torch.ones(len(strides), ANCHORS_PER_CELL, 2))
        for _, bias in self._parameters_by_channel():
            bias[OBJECTNESS] = INITIAL_OBJECTNESS_LOGIT

    def fit_anchors(self, box_sizes: Tensor) -> None:
        count = len(self._strides) * ANCHORS_PER_CELL
        self.anchors.copy_(k_means(box_sizes, count).view_as(self.anchors))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return self._convolve(maps)

    def candidates(self, predictions: Sequence[Tensor]) -> Tensor:
        rows = []
        for level, prediction in enumerate(predictions):
            logits, corners = self._decode(prediction, level)
            probabilities = logits[..., OBJECTNESS:].sigmoid()
            scores = probabilities[..., :1] * probabilities[..., 1:]  # objectness times each class
            rows.append(torch.cat([corners, scores], -1).flatten(1, 3))
        return torch.cat(rows, 1)

    def loss(self, predictions: Sequence[Tensor], targets: Targets) -> Tensor:
        ious = shape_iou(targets.sizes, self.anchors.flatten(0, 1))
        is_best_anchor = ious == ious.amax(1, keepdim=True)
        is_assigned = (is_best_anchor | (ious > self.extra_anchor_iou)) & targets.is_positive[:, None]
        assigned_by_level = torch.split(is_assigned, ANCHORS_PER_CELL, 1)
        losses = [
            self._level_loss(prediction, level, targets, assigned_by_level[level])
            for level, prediction in enumerate(predictions)
        ]
        batch_size = len(predictions[0])  # steadies batches with few boxes
        return torch.stack(losses).sum() / (is_assigned.sum() + batch_size)

    def _decode(self, prediction: Tensor, level: int) -> tuple[Tensor, Tensor]:
        """Returns the logits and the boxes' corners, each indexed by image, row, column and anchor."""
        batch, _, height, width = prediction.shape
        logits = prediction.reshape(batch, self._channels, ANCHORS_PER_CELL, height, width).permute(0, 3, 4, 2, 1)
        columns = torch.arange(width, device=logits.device).float() + 0.5
        rows = torch.arange(height, device=logits.device).float() + 0.5
        cell_centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1)[:, :, None]
        offsets = (logits[..., :2].sigmoid() - 0.5) * self.centre_range
        centres = (cell_centres + offsets) * self._strides[level]
        half_sizes = logits[..., 2:4].clamp(max=MAX_LOG_SCALE).exp() * self.anchors[level] / 2
        return logits, torch.cat([centres - half_sizes, centres + half_sizes], -1)

    def _level_loss(self, prediction: Tensor, level: int, targets: Targets, is_assigned: Tensor) -> Tensor:
        logits, corners = self._decode(prediction, level)
        stride = self._strides[level]
        target_index, anchor_index = is_assigned.nonzero(as_tuple=True)
        target_corners = targets.corners[target_index]
        column, row = ((target_corners[:, :2] + target_corners[:, 2:]) / (2 * stride)).long().T
        positions = (targets.image_index[target_index], row, column, anchor_index)

        objectness = torch.zeros_like(logits[..., OBJECTNESS]).index_put(positions, logits.new_ones(()))
        weights = torch.maximum(objectness, ~_overlaps_a_target(corners.detach(), targets))
        objectness_loss = functional.binary_cross_entropy_with_logits(
            logits[..., OBJECTNESS], objectness, weights, reduction="sum"
        )
        one_hot = functional.one_hot(targets.class_id[target_index], self._channels - self.shared_channels).float()
        class_logits = logits[positions][:, self.shared_channels :]
        class_loss = functional.binary_cross_entropy_with_logits(class_logits, one_hot, reduction="sum")
        assignments = _AnchorAssignments(
            logits[positions], corners[positions], target_corners, self.anchors[level, anchor_index], stride
        )
        return objectness_loss + class_loss + self._box_loss(assignments)

    def _box_loss(self, assignments: _AnchorAssignments) -> Tensor:
        centres, sizes = box_convert(assignments.target_corners, "xyxy", "cxcywh").split(2, 1)
        offset_logits = assignments.logits[:, :2]
        log_scales = assignments.logits[:, 2:4]
        offsets_in_cell = centres / assignments.stride % 1
        centre_loss = functional.binary_cross_entropy_with_logits(offset_logits, offsets_in_cell, reduction="sum")
        size_loss = functional.mse_loss(log_scales, (sizes / assignments.anchor_sizes).log(), reduction="sum")
        return CENTRE_LOSS_WEIGHT * centre_loss + size_loss


class CiouAnchorHead(AnchorHead):
    """YOLOv4's head, with the complete-IoU (CIoU) loss and its published `iou_thresh` and `scale_x_y`."""

    extra_anchor_iou = 0.213
    centre_range = 1.1

    def _box_loss(self, assignments: _AnchorAssignments) -> Tensor:
        loss: Tensor = complete_box_iou_loss(assignments.predicted_corners, assignments.target_corners, reduction="sum")
        return CIOU_LOSS_WEIGHT * loss


def _overlaps_a_target(corners: Tensor, targets: Targets) -> Tensor:
    """Returns, for each predicted box, whether it nearly fits a target of its image."""
    mask = torch.zeros_like(corners[..., 0], dtype=torch.bool)
    for image in set(targets.image_index.tolist()):
        ious = box_iou(corners[image].reshape(-1, 4), targets.corners[targets.image_index == image])
        mask[image] = (ious.amax(1) > IGNORE_IOU).view_as(mask[image])
    return mask
