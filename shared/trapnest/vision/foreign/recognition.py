"""Works out how to run another project's model. Where the file does not tell, the error asks for a sidecar file."""

from pathlib import Path

import numpy as np

from trapnest.coded_text import CodedText, coded
from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE
from trapnest.vision.foreign.layout_inference import LayoutFits, likely_layouts, possible_layouts
from trapnest.vision.foreign.layouts import LAYOUTS, ForeignFormat, Outputs, Size
from trapnest.vision.foreign.sidecar import ModelSidecar, metadata_classes, metadata_value, read_sidecar
from trapnest.vision.native import MAX_INPUT_PX, STRIDE_PX, NativeFormat
from trapnest.vision.runtime import OnnxGraph

_DEFAULT_INPUT_PX = 640  # what most YOLOs are trained at
_TASKS_WITH_BOXES = ("detect", "segment", "pose")
_SEE_THE_GUIDE = coded(
    "model.see_families", "docs/guides/models.md lists the families that can be used, and how to export each"
)


def recognise(graph: OnnxGraph, sidecar_path: Path) -> ForeignFormat:
    """Returns the graph's format, judged by its metadata, its sidecar and one run on a blank picture."""
    sidecar = read_sidecar(sidecar_path)
    _require_upright_boxes(graph)
    size = _input_size(graph, sidecar)
    blank = np.full((3, size[1], size[0]), 0.5, np.float32)
    outputs = graph.run([blank])[0]
    classes = sidecar.classes or metadata_classes(graph.metadata)
    possible = _readable_layouts(graph, outputs, size, sidecar.layout)

    if sidecar.layout:
        likely = [sidecar.layout]
    else:
        likely = likely_layouts(possible, outputs, size, graph.metadata, len(classes))
    if len(likely) > 1:
        raise InputError(_layout_question(graph, outputs, likely, sidecar_path, knows_classes=bool(classes)))
    (layout,) = likely
    class_count = possible[layout]
    if not classes:
        raise InputError(_classes_question(graph, class_count, sidecar_path))
    if class_count not in (None, len(classes)):
        raise InputError(
            coded(
                "model.wrong_class_count",
                "{file} has {count} classes as {layout}, but {named} are named. "
                "List them all under 'classes' in {sidecar}",
                file=graph.source,
                count=class_count,
                layout=layout,
                named=len(classes),
                sidecar=sidecar_path,
            )
        )
    return ForeignFormat(LAYOUTS[layout], size, _decoder(layout, classes, sidecar, sidecar_path))


def _task_of(graph: OnnxGraph) -> str:
    return graph.metadata.get("task", "detect")


def _require_upright_boxes(graph: OnnxGraph) -> None:
    takes_three_channels = graph.input_shape[1] in (3, None)
    if _task_of(graph) not in _TASKS_WITH_BOXES or not takes_three_channels:
        raise InputError(
            coded(
                "model.no_upright_boxes",
                "{file} does not find upright boxes in [batch, 3, height, width] pictures. {advice}",
                file=graph.source,
                advice=_SEE_THE_GUIDE,
            )
        )


def _input_size(graph: OnnxGraph, sidecar: ModelSidecar) -> Size:
    """Returns the graph's fixed size or, along an axis that takes any, the size that it was trained at."""
    trained_height, trained_width = _trained_shape(graph, sidecar)
    fixed_height, fixed_width = graph.input_shape[2:]
    width = fixed_width or trained_width
    height = fixed_height or trained_height
    if min(width, height) <= 0 or max(width, height) > MAX_INPUT_PX:
        raise InputError(
            coded(
                "model.input_too_large",
                "{file} takes pictures of {width} by {height} pixels. Export it at {limit} or less",
                file=graph.source,
                width=width,
                height=height,
                limit=MAX_INPUT_PX,
            )
        )
    return width, height


def _trained_shape(graph: OnnxGraph, sidecar: ModelSidecar) -> list[int]:
    if sidecar.input_px:
        return [sidecar.input_px, sidecar.input_px]
    stated = metadata_value(graph.metadata, "imgsz")
    if isinstance(stated, list) and [type(side) for side in stated] == [int, int]:
        return stated
    return [_DEFAULT_INPUT_PX, _DEFAULT_INPUT_PX]


def _readable_layouts(graph: OnnxGraph, outputs: Outputs, size: Size, stated_layout: str | None) -> LayoutFits:
    possible = possible_layouts(outputs, size)
    if _task_of(graph) != "detect":  # columns for masks or keypoints hide the number of classes
        possible = dict.fromkeys(possible)
    contradicts_sidecar = stated_layout is not None and stated_layout not in possible
    if not possible or contradicts_sidecar:
        raise InputError(
            coded(
                "model.unreadable_output",
                "{file} gives {shapes}, which is not the output of {layout}. {advice}",
                file=graph.source,
                shapes=_shapes_of(outputs),
                layout=stated_layout or coded("model.any_layout", "any layout that Trapnest knows"),
                advice=_SEE_THE_GUIDE,
            )
        )
    return possible


def _shapes_of(outputs: Outputs) -> CodedText:
    *earlier, last = [str([1, *output.shape]) for output in outputs]
    shapes = coded("model.shape", "{shape}", shape=last)
    for shape in reversed(earlier):
        shapes = coded("model.shapes", "{first} and {rest}", first=shape, rest=shapes)
    return shapes


def _layout_question(
    graph: OnnxGraph, outputs: Outputs, likely: list[str], sidecar_path: Path, *, knows_classes: bool
) -> CodedText:
    lines = [
        coded(
            "model.which_layout",
            "{file} gives {shapes}, which fits more than one layout. Which made it?",
            file=graph.source,
            shapes=_shapes_of(outputs),
        )
    ]
    for name in likely:
        lines.append(coded("model.layout_choice", "  {name}: {family}", name=name, family=LAYOUTS[name].description))
    example = "  layout: ONE_OF_THOSE_ABOVE"
    if not knows_classes:
        lines.append(_ask_for_classes(graph, None))
        example += "\n  classes: [bird, egg]"
    return _with_example(lines, sidecar_path, example)


def _classes_question(graph: OnnxGraph, class_count: int | None, sidecar_path: Path) -> CodedText:
    example = "  classes: [egg]" if class_count == 1 else "  classes: [bird, egg]"
    return _with_example([_ask_for_classes(graph, class_count)], sidecar_path, example)


def _ask_for_classes(graph: OnnxGraph, class_count: int | None) -> CodedText:
    if class_count:
        return coded(
            "model.which_counted_classes",
            "{file} does not name its classes (it has {count}). What are they, in order?",
            file=graph.source,
            count=class_count,
        )
    return coded("model.which_classes", "{file} does not name its classes. What are they, in order?", file=graph.source)


def _with_example(lines: list[CodedText], sidecar_path: Path, example: str) -> CodedText:
    """Joins the lines of a question, and ends it with the sidecar that would answer it."""
    text = coded(
        "model.answer_in_sidecar",
        "Answer in a file named {sidecar}, like this:\n{example}",
        sidecar=sidecar_path,
        example=example,
    )
    for line in reversed(lines):
        text = coded("model.lines", "{first}\n{rest}", first=line, rest=text)
    return text


def _decoder(layout: str, classes: list[str], sidecar: ModelSidecar, sidecar_path: Path) -> NativeFormat:
    thresholds = {name.casefold(): threshold for name, threshold in sidecar.thresholds.items()}
    if unknown := thresholds.keys() - {name.casefold() for name in classes}:
        raise InputError(
            coded(
                "model.threshold_of_no_class",
                "{sidecar}: thresholds: the model has no class {name!r}. It has {classes}",
                sidecar=sidecar_path,
                name=min(unknown),
                classes=classes,
            )
        )
    return NativeFormat(
        arch=layout,
        classes=classes,
        crop_px=STRIDE_PX,  # the two sizes are unused, since `ForeignFormat` prepares the pictures
        whole_px=STRIDE_PX,
        thresholds=[thresholds.get(name.casefold(), CONFIDENT_SCORE) for name in classes],
        overlap=LAYOUTS[layout].nms_iou,
    )
