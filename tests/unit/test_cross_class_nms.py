"""Tests the one rule for an object that was boxed as several classes."""

import numpy as np
import pytest

from trapnest.messages import Box
from trapnest.vision.cross_class_nms import suppressed_by_another_class
from trapnest.vision.native import InputSize, NativeFormat
from trapnest.vision.tiling import TileGrid, merge_tiles


def shifted(x):
    return x, 0, x + 0.3, 0.3


def test_a_box_loses_to_a_stronger_one_of_another_class_but_not_of_its_own():
    assert suppressed_by_another_class([shifted(0)] * 3, ["goose", "goose", "gull"]).tolist() == [False, False, True]


def test_a_box_that_lost_suppresses_no_other():
    chain = [shifted(0), shifted(0.08), shifted(0.16)]
    assert suppressed_by_another_class(chain, ["goose", "gull", "crow"]).tolist() == [False, True, False]


def test_no_boxes_give_no_losers():
    assert suppressed_by_another_class([], []).tolist() == []


@pytest.mark.parametrize(("shift", "labels"), [(0.095, ["ripe"]), (0.105, ["ripe", "unripe"])])
def test_a_model_and_the_merging_of_tiles_agree_on_what_is_one_fruit(shift, labels):
    classes = ["ripe", "unripe"]
    model_format = NativeFormat(
        arch="nest", classes=classes, crop_px=96, whole_px=96, thresholds=[0.5, 0.5], exclusive=True
    )
    candidates = np.array([[*shifted(0), 0.9, 0], [*shifted(shift), 0, 0.8]])
    decoded = model_format.decode([candidates], InputSize(1, 1), 0.5)
    boxes = [Box(label="ripe", score=0.9, box=shifted(0)), Box(label="unripe", score=0.8, box=shifted(shift))]
    merged = merge_tiles(TileGrid.over(640, 640, 640), [boxes])
    assert [box.label for box in decoded] == [box.label for box in merged] == labels
