"""Infers a model's YOLO family from its metadata and from what it outputs for a blank picture."""

from collections.abc import Mapping

import numpy as np

from trapnest.vision.foreign.layouts import Outputs, Size, cell_grid
from trapnest.vision.native import STRIDE_PX

LayoutFits = dict[str, int | None]
"""Layouts, each with the number of classes that it would imply. That is None where the output does not show it."""

_YOLO26_COLUMNS = 6  # four corners, a score and a class number
_YOLOV5_ANCHORS_PER_CELL = 3  # no other family has three


def possible_layouts(outputs: Outputs, size: Size) -> LayoutFits:
    """Returns the layouts under which outputs of these shapes could be read at all."""
    shapes = sorted((output.shape for output in outputs), key=len)
    if _has_yolov4_shapes(shapes):
        return {"yolov4": shapes[0][1]}
    if outputs[0].ndim != 2:
        return {}
    rows, columns = outputs[0].shape
    fits: LayoutFits = {}
    if min(rows, columns) > 4:
        fits["yolov8"] = min(rows, columns) - 4
    if columns > 5:
        fits["yolov5"] = columns - 5
        fits["yolox-decoded"] = columns - 5
        if rows == _cell_count(size):
            fits["yolox"] = columns - 5
        if columns == _YOLO26_COLUMNS or len(outputs) > 1:
            fits["yolo26"] = None
    return fits


def likely_layouts(
    possible: LayoutFits, outputs: Outputs, size: Size, metadata: Mapping[str, str], class_count: int
) -> list[str]:
    """Narrows the possible layouts down, but only by signs that no export of another family shows."""
    if "yolov4" in possible:
        return ["yolov4"]
    if _is_by_ultralytics(metadata):
        suggested = _ultralytics_layouts(possible, outputs, size, metadata)
    else:
        suggested = _layouts_by_shape(outputs, size, metadata)
    likely = [name for name in suggested if name in possible]
    if not likely:
        likely = list(possible)
    fitting_the_classes = [name for name in likely if possible[name] in (None, class_count)]
    if class_count and fitting_the_classes:
        return fitting_the_classes
    return likely


def _has_yolov4_shapes(shapes: list[tuple[int, ...]]) -> bool:
    """Returns whether the shapes are `[boxes, classes]` and `[boxes, 1, 4]`."""
    return [len(shape) for shape in shapes] == [2, 3] and shapes[1] == (shapes[0][0], 1, 4)


def _is_by_ultralytics(metadata: Mapping[str, str]) -> bool:
    return "task" in metadata or "ultralytics" in metadata.get("author", "").lower()


def _ultralytics_layouts(possible: LayoutFits, outputs: Outputs, size: Size, metadata: Mapping[str, str]) -> list[str]:
    table = outputs[0]
    rows, columns = table.shape
    may_be_yolo26 = "yolo26" in possible and (columns == _YOLO26_COLUMNS or "task" in metadata)
    if may_be_yolo26:
        has_class_numbers = not (table[:, 5] % 1).any()
        if has_class_numbers and rows < _cell_count(size):
            return ["yolo26"]
    if rows < columns:
        return ["yolov8"]
    return ["yolov5", "yolo26"]


def _layouts_by_shape(outputs: Outputs, size: Size, metadata: Mapping[str, str]) -> list[str]:
    """Returns the layout that the output's shape points to, or none if it points to no single one."""
    table = outputs[0]
    rows, columns = table.shape
    cells = _cell_count(size)
    has_a_box_per_column = rows < columns and columns > _YOLO26_COLUMNS
    if has_a_box_per_column:
        return ["yolov8"] if columns >= cells else []
    has_anchors = rows == _YOLOV5_ANCHORS_PER_CELL * cells or ("stride" in metadata and rows > cells)
    if has_anchors:
        return ["yolov5"]
    has_offsets_in_cells = rows == cells and 0 < np.abs(table[:, :2]).max() < STRIDE_PX / 2  # and not in pixels
    if has_offsets_in_cells:
        return ["yolox"]
    return []


def _cell_count(size: Size) -> int:
    cells, _ = cell_grid(size)
    return len(cells)
