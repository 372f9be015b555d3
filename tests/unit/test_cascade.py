"""Which looks get the strong network, and how long its answer stands."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from trapnest.messages import Box
from trapnest_detector.cascade import BUCKET_COUNTS, REFILL_S, NestCascade, QuickLook
from trapnest_detector.token_bucket import LookPriority

STRAW = cv2.resize(np.random.default_rng(0).integers(70, 130, (40, 40, 3), np.uint8), (240, 240))
LEFT, RIGHT, SITTER = (0.25, 0.6, 0.37, 0.7), (0.6, 0.6, 0.72, 0.7), (0.15, 0.15, 0.85, 0.85)


def egg(place, score=0.95):
    return Box(label="egg", score=score, box=place)


def bird(place=SITTER, score=0.95):
    return Box(label="bird", score=score, box=place)


def picture(*things, light=1.0):
    image = STRAW.copy()
    for thing in things:
        left, top, right, bottom = np.multiply(thing.box, 240)
        shade = (230,) * 3 if thing.label == "egg" else (20,) * 3
        cv2.ellipse(image, (((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0), shade, -1)
    return cv2.convertScaleAbs(image, alpha=light)


class Nest:
    """The strong network is always right here. The quick one says what it is told to."""

    def __init__(self):
        self.cascade = NestCascade()
        self.counted_at = []

    def look(self, time_s, *there, quick=None, light=1.0, **how):
        look = QuickLook.of(time_s, picture(*there, light=light), there if quick is None else quick)
        is_counted = self.cascade.priority(look, **how) is not LookPriority.NONE
        if is_counted:
            self.counted_at.append(time_s)
        return self.cascade.answer(look, there if is_counted else None).boxes


def test_a_still_nest_is_counted_once_and_the_count_outranks_the_quick_network():
    nest = Nest()
    for minute in range(60):
        light = 1 - minute / 500
        assert nest.look(55 * minute, egg(LEFT), quick=[bird(), egg(RIGHT)], light=light) == [egg(LEFT)]
    assert nest.counted_at == [0]


def test_a_visit_takes_one_count_as_she_leaves_and_none_while_she_sits():
    nest = Nest()
    nest.look(0, egg(LEFT))
    for step in range(100):
        fidget = 0.03 * (step % 2)
        sitter = bird((0.15 + fidget, 0.15, 0.85 + fidget, 0.85))
        assert nest.look(10 + 6 * step, sitter) == [sitter]
    assert nest.look(604.3, egg(LEFT), egg(RIGHT), quick=[]) == [egg(LEFT), egg(RIGHT)]
    nest.look(605, egg(LEFT), egg(RIGHT))
    assert nest.counted_at == [0, 604.3]


def test_a_clutch_that_the_quick_network_takes_for_a_bird_is_counted_once_it_has_not_moved():
    nest = Nest()
    nest.look(0)
    nest.look(10, bird())
    clutch = [egg((0.2 + 0.15 * across, 0.25 + 0.13 * down, 0.35 + 0.15 * across, 0.38 + 0.13 * down))
              for across in range(4) for down in range(3)]  # fmt: skip
    mistake = [bird((0.2, 0.25, 0.8, 0.65))]
    assert nest.look(20, *clutch, quick=mistake) == mistake
    assert nest.look(75, *clutch, quick=mistake) == clutch
    assert nest.look(130, *clutch, quick=mistake) == clutch


def test_a_sitter_whom_the_quick_network_misses_or_doubts_is_found():
    for quick in ([], [bird(score=0.55)]):
        nest = Nest()
        nest.look(0)
        assert nest.look(6, bird(), quick=quick) == [bird()]


def test_eggs_that_are_taken_stop_counting_at_once_though_the_strong_network_is_not_run():
    nest = Nest()
    nest.look(0, egg(LEFT), egg(RIGHT))
    assert nest.look(0.3, egg(LEFT), quick=[]) == [egg(LEFT)]
    assert nest.counted_at == [0]


def test_a_cobweb_leaves_enough_counts_for_the_next_visit():
    nest = Nest()
    for step in range(300):
        nest.look(6 * step, egg((0.2 + 0.1 * (step % 5), 0.2, 0.3 + 0.1 * (step % 5), 0.3), 0.1))
    nest.look(1800, bird())
    assert nest.look(1801, egg(RIGHT), quick=[]) == [egg(RIGHT)]
    assert len(nest.counted_at) < 10


def test_a_sitter_who_turns_and_then_keeps_still_leaves_enough_counts_for_her_exit():
    nest = Nest()
    nest.look(0)
    for look in range(1, 40):
        nest.look(55 * look, bird((0.15, 0.3, 0.85, 0.7) if look // 3 % 2 else (0.3, 0.15, 0.7, 0.85)))
    assert nest.look(55 * 39 + 1, egg(RIGHT), quick=[]) == [egg(RIGHT)]


def test_a_worker_that_gets_every_other_look_counts_a_still_nest_no_more_often():
    nest = Nest()
    for look in range(30):
        nest.look(110 * look, egg(LEFT))
    assert nest.counted_at == [0]


def test_every_still_picture_that_shows_something_new_is_counted():
    nest = Nest()
    for second in range(20):
        there = [bird()] if second % 2 else [egg(LEFT)]
        assert nest.look(second, *there, quick=[], is_still_picture=True) == there


SCENES = ((), (egg(LEFT),), (egg(LEFT), egg(RIGHT)), (bird(),), (bird((0.3, 0.1, 0.9, 0.7)), egg(LEFT)))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from((-5, 0.25, 1, 6, 55)), st.sampled_from(SCENES)), min_size=1, max_size=60))
def test_whatever_a_camera_shows_the_counts_keep_to_their_rate_and_a_right_quick_network_is_not_undone(looks):
    nest, time_s, times_s = Nest(), 1000.0, []
    for gap_s, there in looks:
        time_s += gap_s
        times_s.append(time_s)
        assert sorted(box.label for box in nest.look(time_s, *there)) == sorted(box.label for box in there)
    assert len(nest.counted_at) <= BUCKET_COUNTS + np.abs(np.diff(times_s)).sum() / REFILL_S
