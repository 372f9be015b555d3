"""Tests close-ups of eggs, and the fusion of several passes' boxes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapnest.messages import Box
from trapnest.vision.close_ups import close_ups_of
from trapnest.vision.fusion import DetectionPass, fuse
from trapnest.vision.plausibility import plausible


def egg(left, top, side=0.1, score=0.8):
    return Box(label="egg", score=score, box=(left, top, left + side, top + side))


def test_an_egg_has_the_mean_of_its_scores_and_a_pass_that_could_not_see_it_has_no_weight():
    overview = DetectionPass([egg(0.1, 0.1), egg(0.7, 0.7), egg(0.3, 0.1)], lambda _: 1)
    close_up = DetectionPass([egg(0.11, 0.1, score=0.4)], lambda box: 3 * (box.box[0] < 0.5))
    assert [round(box.score, 2) for box in fuse([overview, close_up])] == [0.8, 0.5, 0.2]


def test_two_eggs_that_one_pass_tells_apart_stay_two():
    apart = DetectionPass([egg(0.1, 0.1), egg(0.13, 0.1)], lambda _: 3)
    assert [box.score >= 0.5 for box in fuse([DetectionPass([egg(0.11, 0.1)], lambda _: 1), apart])] == [True, True]


EGGS = st.lists(st.tuples(st.floats(0, 0.85), st.floats(0, 0.85)), min_size=1, max_size=15)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(EGGS, st.floats(0.002, 0.15), st.integers(1, 900), st.integers(1, 900))
def test_every_egg_is_in_a_close_up_that_can_be_cut_from_a_picture_of_any_shape(places, side, width, height):
    eggs = [egg(left, top, side) for left, top in places]
    close_ups = close_ups_of(eggs, (width, height), 56, mirrored=True)
    for close_up in close_ups:
        assert close_up.crop(np.zeros((height, width, 3), np.uint8)).shape == (close_up.side_px, close_up.side_px, 3)
    assert all(any(close_up.shows(each.box) for close_up in close_ups) for each in eggs)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_box_in_a_close_up_goes_back_to_where_its_egg_lies(mirrored):
    image = np.zeros((200, 400, 3), np.uint8)
    image[20:60, 340:400] = 255
    (close_up,) = close_ups_of([Box(label="egg", score=1, box=(0.85, 0.1, 1, 0.3))], (400, 200), 56, mirrored=mirrored)
    rows, columns = np.nonzero(close_up.crop(image)[..., 0] > 128)
    found = Box(
        label="egg", score=1, box=np.divide([columns.min(), rows.min(), columns.max(), rows.max()], close_up.side_px)
    )
    assert close_up.to_picture(found).box == pytest.approx((0.85, 0.1, 1, 0.3), abs=0.01)


def test_a_sliver_in_a_heap_counts_once_and_a_crumb_or_a_speck_does_not():
    plain, crumb, speck = egg(0.4, 0.4, score=0.9), egg(0.1, 0.1, 0.025, 0.6), egg(0.8, 0.8, 0.01, 0.9)
    sliver = Box(label="egg", score=0.6, box=(0.41, 0.36, 0.51, 0.43))
    its_end = Box(label="egg", score=0.55, box=(0.41, 0.36, 0.46, 0.41))
    assert plausible([plain, speck, sliver, crumb, its_end], 400, whole=False) == [plain, sliver]
