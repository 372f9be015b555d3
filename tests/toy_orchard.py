"""A real ONNX graph with no weights that finds many fruit: a red square is ripe and a blue one is unripe."""

import numpy as np
import onnx
import onnx.parser

from trapnest.vision.native import METADATA_KEY, NativeFormat

FRUIT_PX = 8
SPACING_PX = 28
TILE_PX = 128
RIPE = (0, 0, 255)
UNRIPE = (255, 0, 0)

# Every fourth pixel of a fruit offers a box: the extent of the coloured pixels within 14 of it.
_GRAPH = """
<ir_version: 8, opset_import: ["": 13]> orchard (float[n, 3, h, w] x) => (float[?, ?, ?] y) {
    chosen = Gather <axis = 1> (x, channels)
    green = Gather <axis = 1> (x, one)
    excess = Sub(chosen, green)
    is_fruit = Greater(excess, low)
    kinds = Cast <to = 1> (is_fruit)
    fruit = ReduceMax <axes = [1]> (kinds)
    ones = Max(fruit, unit)
    xs = CumSum(ones, three)
    ys = CumSum(ones, two)
    back_xs = Sub(far, xs)
    back_ys = Sub(far, ys)
    places = Concat <axis = 1> (back_xs, back_ys, xs, ys)
    masked = Mul(places, fruit)
    reach = MaxPool <kernel_shape = [29, 29], pads = [14, 14, 14, 14], strides = [4, 4]> (masked)
    turned = Mul(reach, signs)
    corners = Add(turned, shifts)
    sampled = MaxPool <kernel_shape = [1, 1], strides = [4, 4]> (kinds)
    scores = Mul(sampled, sure)
    cells = Concat <axis = 1> (corners, scores)
    flat = Reshape(cells, rows)
    y = Transpose <perm = [0, 2, 1]> (flat)
}
"""


def write_fruit_model(path, classes=("ripe", "unripe"), tile_px=TILE_PX):
    model = onnx.parser.parse_model(_GRAPH)
    whole = {"channels": [0, 2], "one": [1], "two": 2, "three": 3, "rows": [0, 6, -1]}
    real = {"low": 2, "unit": 1, "far": 10_000, "sure": 0.9}
    real |= {"signs": np.reshape([-1, -1, 1, 1], (4, 1, 1)), "shifts": np.reshape([9999, 9999, 0, 0], (4, 1, 1))}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.array(value, np.int64 if name in whole else np.float32), name)
        for name, value in (whole | real).items()
    )
    form = NativeFormat(
        arch="toy", classes=classes, crop_px=128, whole_px=tile_px, tile_px=tile_px, thresholds=(0.5, 0.5)
    )
    onnx.helper.set_model_props(model, {METADATA_KEY: form.model_dump_json()})
    path.write_bytes(model.SerializeToString())
    return path


def tree(ripe, unripe=0, width=480, height=360, seed=0, colours=(RIPE, UNRIPE), light=110):
    """Returns a photo, and its YOLO labels."""
    random = np.random.default_rng(seed)
    image = np.full((height, width, 3), light, np.uint8)
    labels = []
    columns = width // SPACING_PX
    for number, cell in enumerate(random.permutation(columns * (height // SPACING_PX))[: ripe + unripe]):
        top, left = np.array(divmod(cell, columns)) * SPACING_PX + random.integers(4, 8, 2)
        image[top : top + FRUIT_PX, left : left + FRUIT_PX] = colours[number >= ripe]
        box = np.array([left + FRUIT_PX / 2, top + FRUIT_PX / 2, FRUIT_PX, FRUIT_PX]) / ([width, height] * 2)
        labels.append(f"{int(number >= ripe)} {' '.join(map(str, box))}\n")
    return image, "".join(labels)
