"""Writes real ONNX graphs with no weights, in each family's layout. A red patch is a bird, and a blue one an egg.

They look at their input, so a wrong channel order, scale or padding gives a wrong box.
"""

import cv2
import numpy as np
import onnx
import onnx.parser

from trapnest.vision.native import METADATA_KEY, NativeFormat

SIDE = 96
CELLS = 12 * 12 + 6 * 6 + 3 * 3
BIRD, EGG = (0.1, 0.25, 0.4, 0.75), (0.6, 0.5, 0.8, 0.75)

_FINDER = """
    chosen = Gather <axis = 1> (x, channels)
    green = Gather <axis = 1> (x, one)
    excess = Sub(chosen, green)
    above = Greater(excess, low)
    below = Less(excess, high)
    is_patch = And(above, below)
    patch = Cast <to = 1> (is_patch)
    across = ReduceMax <axes = [2], keepdims = 0> (patch)
    down = ReduceMax <axes = [3], keepdims = 0> (patch)
    first_x = ArgMax <axis = 2> (across)
    first_y = ArgMax <axis = 2> (down)
    last_x = ArgMax <axis = 2, select_last_index = 1> (across)
    last_y = ArgMax <axis = 2, select_last_index = 1> (down)
    edges = Concat <axis = 2> (first_x, first_y, last_x, last_y)
    rough = Cast <to = 1> (edges)
    corners = Add(rough, outer)
    present = ReduceMax <axes = [2]> (across)
    scores = Mul(present, by_class)
    score = ReduceMax <axes = [2]> (scores)
    centred = MatMul(corners, to_centre)
"""
_V5 = "sure = Mul(scores, two)\n doubt = Div(present, two)\n rows = Concat <axis = 2> (BOX, doubt, sure)\n"
_LAYOUTS = {
    "native": "y = Concat <axis = 2> (corners, scores)",
    "yolov8": "rows = Concat <axis = 2> (centred, scores)\n t = Pad(rows, pads)\n y = Transpose <perm = [0, 2, 1]> (t)",
    "yolo26": "kinds = Mul(present, numbers)\n rows = Concat <axis = 2> (corners, score, kinds)\n y = Pad(rows, pads)",
    "yolov5": _V5.replace("BOX", "centred") + "y = Pad(rows, pads)",
    "yolox-decoded": _V5.replace("BOX", "centred") + "y = Pad(rows, pads)",
    "yolox": "cells = Div(centred, eight)\n middle, size = Split <axis = 2> (cells)\n"
    + "offset = Sub(middle, first_cells)\n"
    + "logs = Log(size)\n"
    + _V5.replace("BOX", "offset, logs")
    + "y = Pad(rows, pads)",
    "yolov4": "shares = Div(corners, side)\n y = Unsqueeze(shares, third)\n confs = Identity(scores)",
}


def write_model(path, layout="native", *, classes=("bird", "egg"), scores=(0.9, 0.9), thresholds=(0.5, 0.5), **more):
    """Writes a toy model, and returns its path. `more` may hold `metadata`, and a fixed `batch`."""
    raw_bgr = layout.startswith("yolox")
    rows = {"yolov5": 3 * CELLS, "yolo26": 100}.get(layout, CELLS)
    low, high = _patch_excess_range(layout)
    shape = "n, 3, h, w" if layout == "native" else f"{more.get('batch', 1)}, 3, {SIDE}, {SIDE}"
    outputs = "float[?, ?, ?, ?] y, float[?, ?, ?] confs" if layout == "yolov4" else "float[?, ?, ?] y"
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 13]> toy (float[{shape}] x) => ({outputs}) {{{_FINDER}{_LAYOUTS[layout]}}}'
    )
    integers = {"channels": [2, 0] if raw_bgr else [0, 2], "one": [1], "third": [2], "pads": [0, 0, 0, 0, rows - 2, 0]}
    floats = {
        **{"low": low, "high": high, "two": 2, "eight": 8, "side": SIDE, "outer": [0, 0, 1, 1]},
        **{"by_class": np.diag(scores), "numbers": [[0], [1]], "first_cells": [[0, 0], [1, 0]]},
        "to_centre": [[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]],
    }
    for constants, kind in ((integers, np.int64), (floats, np.float32)):
        model.graph.initializer.extend(onnx.numpy_helper.from_array(np.array(v, kind), k) for k, v in constants.items())
    form = NativeFormat(arch="toy", classes=classes, crop_px=128, whole_px=192, thresholds=thresholds)
    own = {METADATA_KEY: form.model_dump_json()} if layout == "native" else {}
    onnx.helper.set_model_props(model, own | more.get("metadata", {}))
    path.write_bytes(model.SerializeToString())
    return path


def _patch_excess_range(layout):
    """Returns by how much a patch's own channel exceeds green, on the scale of the layout's input."""
    if layout == "native":
        return 1, 1e9
    if layout.startswith("yolox"):
        return 128, 256
    return 0.5, 1.01


def scene(bird=BIRD, egg=EGG, width=320, height=160):
    image = np.full((height, width, 3), 110, np.uint8)
    for box, colour in ((bird, (0, 0, 255)), (egg, (255, 0, 0))):
        if box:
            left, top, right, bottom = (np.array(box) * ([width, height] * 2)).round().astype(int)
            image[top:bottom, left:right] = colour
    return image


def write_picture(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", image)[1].tobytes())
    return path


def write_yolo_set(folder, scenes, names=("Chicken", "Egg")):
    """Writes a YOLO dataset. `scenes` maps a path such as `val/a` to its bird and its egg."""
    for name, boxes in scenes.items():
        write_picture(folder / f"images/{name}.png", scene(*boxes))
        lines = [
            f"{kind} {(box[0] + box[2]) / 2} {(box[1] + box[3]) / 2} {box[2] - box[0]} {box[3] - box[1]}\n"
            for kind, box in enumerate(boxes)
            if box
        ]
        (folder / f"labels/{name}.txt").parent.mkdir(parents=True, exist_ok=True)
        (folder / f"labels/{name}.txt").write_text("".join(lines))
    (folder / "classes.txt").write_text("\n".join(names))
    return folder
