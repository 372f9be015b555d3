"""Tells a model's family from what it gives for a blank picture, and asks where that is not enough."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.foreign.answers import Answers, read_answers, stated, stated_classes
from trapnest.vision.foreign.layouts import LAYOUTS, ForeignFormat, Outputs, Size, grid
from trapnest.vision.native import STRIDE_PX, NativeFormat
from trapnest.vision.runtime import Graph

_USUAL_INPUT_PX = 640
_TASKS_WITH_BOXES = ("detect", "segment", "pose")

Fits = dict[str, int | None]
"""Layouts, each with the number of classes that it would mean; None where the output does not show it."""


def recognise(graph: Graph, answers_path: Path) -> ForeignFormat:
    answers, task = read_answers(answers_path), graph.metadata.get("task", "detect")
    if task not in _TASKS_WITH_BOXES or graph.input_shape[1] not in (3, None):
        raise InputError(f"{graph.source} does not find upright boxes in [batch, 3, height, width] pictures. {_KNOWN}")
    size = _input_size(graph, answers)
    outputs = graph.run([np.full((3, size[1], size[0]), 0.5, np.float32)])[0]
    classes = answers.classes or stated_classes(graph.metadata)
    shapes = " and ".join(str([1, *output.shape]) for output in outputs)
    possible = _possible(outputs, size) if task == "detect" else dict.fromkeys(_possible(outputs, size))
    if not possible or (answers.layout and answers.layout not in possible):
        kind = answers.layout or "any layout that Trapnest knows"
        raise InputError(f"{graph.source} gives {shapes}, which is not the output of {kind}. {_KNOWN}")
    likely = [answers.layout] if answers.layout else _likely(possible, outputs, size, graph.metadata, len(classes))
    if len(likely) > 1 or not classes:
        raise InputError(_question(graph.source, shapes, answers_path, likely, possible, classes))
    if possible[likely[0]] not in (None, len(classes)):
        raise InputError(
            f"{graph.source} has {possible[likely[0]]} classes as {likely[0]}, but {len(classes)} are named. "
            f"List them all under 'classes' in {answers_path}"
        )
    return ForeignFormat(LAYOUTS[likely[0]], size, _decoder(likely[0], classes, answers, answers_path))


_KNOWN = "docs/guides/models.md lists the families that can be used, and how to export each"


def _input_size(graph: Graph, answers: Answers) -> Size:
    trained = stated(graph.metadata, "imgsz")
    if answers.input_px or not (isinstance(trained, list) and [type(side) for side in trained] == [int, int]):
        trained = [answers.input_px or _USUAL_INPUT_PX] * 2
    height, width = (fixed or side for fixed, side in zip(graph.input_shape[2:], trained, strict=True))
    if not 0 < min(width, height) <= max(width, height) <= 4096:
        raise InputError(f"{graph.source} takes pictures of {width} by {height} pixels. Export it at 4096 or less")
    return width, height


def _possible(outputs: Outputs, size: Size) -> Fits:
    """The layouts under which the output could be read at all."""
    shapes = sorted((output.shape for output in outputs), key=len)
    if [len(shape) for shape in shapes] == [2, 3] and shapes[1] == (shapes[0][0], 1, 4):
        return {"yolov4": shapes[0][1]}
    if outputs[0].ndim != 2:
        return {}
    rows, columns = outputs[0].shape
    fits: Fits = {"yolov8": min(rows, columns) - 4} if min(rows, columns) > 4 else {}
    if columns > 5:
        fits |= {"yolov5": columns - 5, "yolox-decoded": columns - 5}
        fits |= {"yolox": columns - 5} if rows == len(grid(size)[0]) else {}
        fits |= {"yolo26": None} if columns == 6 or len(outputs) > 1 else {}
    return fits


def _likely(possible: Fits, outputs: Outputs, size: Size, metadata: Mapping[str, str], classes: int) -> list[str]:
    """Narrow them down, but only by what no export of another family shows."""
    if "yolov4" in possible:
        return ["yolov4"]
    (rows, columns), cells = outputs[0].shape, len(grid(size)[0])
    if "task" in metadata or "ultralytics" in metadata.get("author", "").lower():
        listed = "yolo26" in possible and (columns == 6 or "task" in metadata) and not (outputs[0][:, 5] % 1).any()
        suspects = ["yolo26"] if listed and rows < cells else ["yolov8"] if rows < columns else ["yolov5", "yolo26"]
    elif rows < columns and columns > 6:
        suspects = ["yolov8"] if columns >= cells else list(possible)
    elif rows == 3 * cells or ("stride" in metadata and rows > cells):  # only YOLOv5 has three anchors to a cell
        suspects = ["yolov5"]
    elif rows == cells and 0 < np.abs(outputs[0][:, :2]).max() < STRIDE_PX / 2:  # offsets in cells, not pixels
        suspects = ["yolox"]
    else:
        suspects = list(possible)
    suspects = [name for name in suspects if name in possible] or list(possible)
    return [name for name in suspects if possible[name] in (None, classes) or not classes] or suspects


def _question(source: object, shapes: str, path: Path, likely: list[str], possible: Fits, classes: list[str]) -> str:
    lines, example = [], []
    if len(likely) > 1:
        lines += [f"{source} gives {shapes}, which fits more than one layout. Which made it?"]
        lines += [f"  {name}: {LAYOUTS[name].meaning}" for name in likely]
        example += ["  layout: ONE_OF_THOSE_ABOVE"]
    if not classes:
        count = possible[likely[0]] if len(likely) == 1 else None
        lines += [
            f"{source} does not name its classes{f' (it has {count})' if count else ''}. What are they, in order?"
        ]
        example += ["  classes: [egg]" if count == 1 else "  classes: [bird, egg]"]
    return "\n".join([*lines, f"Answer in a file named {path}, like this:", *example])


def _decoder(layout: str, classes: list[str], answers: Answers, path: Path) -> NativeFormat:
    given = {name.casefold(): threshold for name, threshold in answers.thresholds.items()}
    if unknown := given.keys() - {name.casefold() for name in classes}:
        raise InputError(f"{path}: thresholds: the model has no class {min(unknown)!r}. It has {', '.join(classes)}")
    return NativeFormat(
        arch=layout,
        classes=classes,
        crop_px=STRIDE_PX,
        whole_px=STRIDE_PX,
        thresholds=[given.get(name.casefold(), CONFIDENT_SCORE) for name in classes],
        overlap=LAYOUTS[layout].overlap,
    )
