"""Implements the default, anchor-free head: each class has a heatmap that peaks at objects' centres.

Every cell also predicts a box, as its distances to the box's four sides.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from trapnest_trainer.networks.base import DetectionHead, Targets

SIGMA_SHARE = 0.16  # a peak's standard deviation, of its box's side: touching eggs keep a valley between them
MIN_SIGMA_CELLS = 0.65  # any narrower, and a sliver's score falls for doubt over which cell is its centre
MIN_BOX_HEAT = 0.25  # cells this hot learn the box too
RIM_HEAT = 0.02  # the heat near a box's sides
BOX_LOSS_WEIGHT = 1.5  # against the heatmap's loss
INITIAL_CLASS_LOGIT = -4.0  # nearly every cell is background
BASE_DISTANCE_CELLS = 2.5  # the distance to a box's side that an output of zero stands for
MAX_LOG_SCALE = 5  # keeps `exp` from overflowing early in training
_MAX_SQUARED_DEVIATIONS = 40  # keeps a Gaussian's tail clear of slow denormal numbers


class PyramidLevel(NamedTuple):
    """One feature map, and the sizes of box that it is responsible for, by the square root of their area."""

    stride: int
    subdivision: int
    """Each position of the map predicts this many cells across and down."""
    min_box_px: float
    max_box_px: float

    @property
    def cell_px(self) -> float:
        return self.stride / self.subdivision


class HeatmapTargets(NamedTuple):
    """What one level should predict. Each tensor has a column for each cell."""

    by_box: Tensor
    """A row for each box: its own Gaussian."""
    of_box_class: Tensor
    """A row for each box: the row of `by_class` that it is drawn in."""
    by_class: Tensor
    """A row for each class of each image: the maximum of its boxes' Gaussians."""
    in_loss: Tensor
    """Of the same shape. It is false around ignored boxes."""


class HeatmapHead(DetectionHead):
    """The heatmap head, trained with quality focal loss and generalised IoU (GIoU)."""

    steepness = 3.0  # a focal loss with an exponent of two is least at about the cube root of the true odds

    def __init__(self, in_channels: Sequence[int], levels: Sequence[PyramidLevel], class_count: int) -> None:
        super().__init__(in_channels, [level.subdivision**2 for level in levels], class_count)
        self.levels = levels
        for _, bias in self._parameters_by_channel():
            bias[self.shared_channels :] = INITIAL_CLASS_LOGIT

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        predictions = []
        for output, level in zip(self._convolve(maps), self.levels, strict=True):
            if level.subdivision > 1:
                output = functional.pixel_shuffle(output, level.subdivision)
            predictions.append(output)
        return predictions

    def candidates(self, predictions: Sequence[Tensor]) -> Tensor:
        """Returns a row for every cell. One that is no peak scores zero."""
        class_logits = [prediction[:, 4:] for prediction in predictions]
        local_maxima = self._local_maxima(class_logits)
        rows = []
        for prediction, level, logits, maxima in zip(predictions, self.levels, class_logits, local_maxima, strict=True):
            centres = torch.stack(torch.meshgrid(*_cell_centres(prediction, level), indexing="xy")).flatten(1).T
            corners = self._decode_boxes(_row_per_cell(prediction[:, :4]), centres, level)
            scores = logits.sigmoid() * (logits == maxima)
            rows.append(torch.cat([corners, _row_per_cell(scores)], 2))
        return torch.cat(rows, 1)

    def loss(self, predictions: Sequence[Tensor], targets: Targets) -> Tensor:
        sizes_px = targets.sizes.prod(1).sqrt()
        total = predictions[0].new_zeros(())
        for prediction, level in zip(predictions, self.levels, strict=True):
            fits_level = (sizes_px >= level.min_box_px) & (sizes_px < level.max_box_px)
            level_targets = targets.select(fits_level | ~targets.is_positive)  # an ignored box holds on every level
            total = total + self._level_loss(prediction, level, level_targets)
        batch_size = len(predictions[0])  # steadies batches of empty nests
        return total / (targets.is_positive.sum() + batch_size)

    def _level_loss(self, prediction: Tensor, level: PyramidLevel, targets: Targets) -> Tensor:
        heatmaps = _heatmap_targets(prediction, level, targets)
        class_logits = prediction[:, 4:].reshape_as(heatmaps.by_class)
        heatmap_loss = self._heatmap_loss(class_logits, heatmaps.by_class) * heatmaps.in_loss

        weights = self._box_weights(heatmaps)
        box, cell = weights.nonzero(as_tuple=True)
        xs, ys = _cell_centres(prediction, level)
        row = cell // len(xs)
        column = cell % len(xs)
        centres = torch.stack([xs[column], ys[row]], 1)
        predicted = self._decode_boxes(prediction[targets.image_index[box], :4, row, column], centres, level)
        # The weights of each box sum to one, so that a large box counts no more than a small one.
        box_loss = self._box_loss(predicted, targets.corners[box], level) * weights[box, cell] / weights.sum(1)[box]
        return heatmap_loss.sum() + box_loss.sum()

    def _decode_boxes(self, channels: Tensor, centres: Tensor, level: PyramidLevel) -> Tensor:
        """Returns the corners that the first four channels stand for, in cells with these centres."""
        distances = channels.clamp(max=MAX_LOG_SCALE).exp() * (BASE_DISTANCE_CELLS * level.cell_px)
        return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], -1)

    def _local_maxima(self, class_logits: Sequence[Tensor]) -> list[Tensor]:
        """Returns, for each level, what a cell's logit must equal for the cell to be a peak."""
        return [functional.max_pool2d(logits, 3, stride=1, padding=1) for logits in class_logits]

    def _heatmap_loss(self, logits: Tensor, heat: Tensor) -> Tensor:
        """Returns each cell's quality focal loss (Li et al., 2020).

        The score learns the heat itself, so a bird whose exact centre is uncertain still gets a high score.
        """
        squared_errors = (logits.sigmoid() - heat).square()
        return functional.binary_cross_entropy_with_logits(logits, heat, reduction="none") * squared_errors

    def _box_weights(self, heatmaps: HeatmapTargets) -> Tensor:
        """Returns how much each cell learns of each box. A cell learns only the box that is hottest in it."""
        is_responsible = (heatmaps.by_box > MIN_BOX_HEAT) & (heatmaps.by_box >= heatmaps.of_box_class)
        return torch.where(is_responsible, heatmaps.by_box, 0)

    def _box_loss(self, predicted: Tensor, target: Tensor, level: PyramidLevel) -> Tensor:
        loss: Tensor = generalized_box_iou_loss(predicted, target)
        return BOX_LOSS_WEIGHT * loss


def _row_per_cell(maps: Tensor) -> Tensor:
    """Reshapes `[batch, channels, height, width]` to `[batch, cells, channels]`."""
    return maps.flatten(2).transpose(1, 2)


def _cell_centres(prediction: Tensor, level: PyramidLevel) -> tuple[Tensor, Tensor]:
    """Returns the x of each column's centre and the y of each row's, in input pixels."""
    columns = torch.arange(prediction.shape[3], device=prediction.device).float()
    rows = torch.arange(prediction.shape[2], device=prediction.device).float()
    return (columns + 0.5) * level.cell_px, (rows + 0.5) * level.cell_px


def _gaussians(cell_centres: Tensor, low: Tensor, high: Tensor, level: PyramidLevel) -> Tensor:
    """Returns, for each box, a Gaussian along one axis that is exactly 1 at the cell nearest its centre."""
    sigma = ((high - low) * SIGMA_SHARE).clamp(min=MIN_SIGMA_CELLS * level.cell_px)
    box_centres = (low + high)[:, None] / 2
    squared_deviations = ((cell_centres - box_centres) / sigma[:, None]).square()
    beyond_nearest = squared_deviations - squared_deviations.amin(1, keepdim=True)
    return (-beyond_nearest.clamp(max=_MAX_SQUARED_DEVIATIONS) / 2).exp()


def _heatmap_targets(prediction: Tensor, level: PyramidLevel, targets: Targets) -> HeatmapTargets:
    batch, channels, height, width = prediction.shape
    class_count = channels - 4
    xs, ys = _cell_centres(prediction, level)
    left, top, right, bottom = targets.corners.T
    heat = (_gaussians(ys, top, bottom, level)[:, :, None] * _gaussians(xs, left, right, level)[:, None]).flatten(1)
    is_positive = targets.is_positive[:, None]
    positive_heat = torch.where(is_positive, heat, 0)
    ignored_heat = torch.where(is_positive, 0, heat)

    class_rows = (targets.image_index * class_count + targets.class_id)[:, None].expand_as(heat)
    blank = heat.new_zeros(batch * class_count, height * width)
    by_class = blank.scatter_reduce(0, class_rows, positive_heat, "amax")
    ignored_by_class = blank.scatter_reduce(0, class_rows, ignored_heat, "amax")
    in_loss = ignored_by_class <= by_class.clamp(min=RIM_HEAT)
    return HeatmapTargets(positive_heat, by_class.gather(0, class_rows), by_class, in_loss)
