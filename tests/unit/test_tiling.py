"""Tests the tiling of large photos, and the merging of boxes across seams."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapnest.messages import Box
from trapnest.vision.tiling import OVERLAP, SLACK, TileGrid, merge_tiles

quick = settings(max_examples=150, deadline=None, derandomize=True)
lengths = st.integers(1, 4000)
PHOTO = (1760, 1200)  # three tiles by two
SEAM = 600


def detect_in_tiles(size, fruit, jitter_px=0, seed=0):
    """Each tile reports its piece of each fruit, however thin, with every edge a little off."""
    grid, random = TileGrid.over(*size, 640), np.random.default_rng(seed)
    found = [[] for _ in grid.tiles]
    for boxes, (left, top, right, bottom) in zip(found, grid.tiles, strict=True):
        for rect, label, score in fruit:
            rect = np.array(rect) + random.uniform(-jitter_px, jitter_px, 4) - (left, top, left, top)
            piece = (rect / ([right - left, bottom - top] * 2)).clip(0, 1)
            if (piece[2:] > piece[:2]).all():
                boxes.append(Box(label=label, score=score, box=tuple(piece)))
    return merge_tiles(grid, found)


def at(x, y, side, label="ripe", score=0.9):
    return (x - side / 2, y - side / 2, x + side / 2, y + side / 2), label, score


@quick
@given(lengths, lengths, st.integers(64, 1500))
def test_tiles_cover_a_photo_and_overlap_enough(width, height, tile_px):
    grid = TileGrid.over(width, height, tile_px)
    for spans, length in ((grid.columns, width), (grid.rows, height)):
        assert (spans[0][0], spans[-1][1]) == (0, length)
        assert all(end - start >= tile_px * OVERLAP for (_, end), (start, _) in pairwise(spans))
        assert all(end <= start for (_, end), (start, _) in zip(spans, spans[2:], strict=False))
    if min(width, height) >= tile_px:
        assert all(tile_px <= end - start <= tile_px * (1 + SLACK) + 1 for start, end in grid.columns + grid.rows)


@quick
@given(st.integers(20, 800), st.integers(20, 800))
def test_a_photo_no_larger_than_about_a_tile_is_looked_at_whole(width, height):
    assert TileGrid.over(width, height, 640).tiles == [(0, 0, width, height)]
    (box,) = detect_in_tiles((width, height), [at(10, 10, 12)])
    assert box.box == pytest.approx((4 / width, 4 / height, 16 / width, 16 / height))


def test_a_picture_of_the_area_that_the_model_learnt_is_one_tile_whatever_its_shape():
    assert len(TileGrid.over(1280, 720, 960).tiles) == len(TileGrid.over(720, 1280, 960).tiles) == 1


@quick
@given(st.floats(-60, 60), st.floats(-60, 60), st.integers(16, 1000), st.integers(0, 99))
def test_a_fruit_of_any_size_on_a_seam_or_a_corner_counts_once_and_keeps_its_size(right, down, side, seed):
    fruit = at(SEAM + right, SEAM + down, side)
    (box,) = detect_in_tiles(PHOTO, [fruit], jitter_px=1.5, seed=seed)
    assert np.array(box.box) * (PHOTO * 2) == pytest.approx(fruit[0], abs=1.6)


@quick
@given(st.floats(-150, 150), st.floats(-150, 150), st.integers(16, 200), st.floats(0.6, 1), st.integers(0, 99))
def test_fruit_that_touch_or_hide_each_other_stay_apart(right, down, side, spacing, seed):
    bunch = [
        at(SEAM + right + i * side * spacing, SEAM + down + j * side * spacing, side) for i in (0, 1) for j in (0, 1)
    ]
    assert len(detect_in_tiles(PHOTO, bunch, jitter_px=1, seed=seed)) == 4


@quick
@given(st.floats(-100, 100), st.integers(16, 300), st.integers(0, 99))
def test_a_fruit_that_is_given_two_classes_counts_once_as_the_likelier(right, side, seed):
    fruit = [at(SEAM + right, 300, side, "unripe", 0.7), at(SEAM + right, 300, side, "ripe", 0.8)]
    assert [box.label for box in detect_in_tiles(PHOTO, fruit, seed=seed)] == ["ripe"]


def test_two_tiles_that_differ_on_a_fruits_class_and_on_whose_it_is_count_it_once():
    grid = TileGrid.over(1200, 640, 640)
    for lean_px in (-2, 2):
        seen = [("ripe", SEAM + lean_px), ("unripe", SEAM - lean_px - 560)]
        found = [[Box(label=label, score=0.9, box=((x - 15) / 640, 0.1, (x + 15) / 640, 0.15))] for label, x in seen]
        assert len(merge_tiles(grid, found)) == 1


def test_a_shape_at_a_tiles_edge_is_no_fruit_if_the_tile_that_saw_all_of_it_says_so():
    assert (
        merge_tiles(TileGrid.over(1200, 640, 640), [[Box(label="ripe", score=0.9, box=(0.97, 0.1, 1, 0.15))], []]) == []
    )


@quick
@given(st.integers(0, 9999))
def test_weak_boxes_change_no_sighting(seed):
    random = np.random.default_rng(seed)
    grid = TileGrid.over(*PHOTO, 640)
    found = [
        [
            Box(label=random.choice(["ripe", "unripe"]), score=random.random(), box=(*corner, *(corner + 0.3)))
            for corner in random.choice([0, 0.05, 0.65, 0.7], (6, 2))
        ]
        for _ in grid.tiles
    ]
    sightings = [[box for box in boxes if box.score >= 0.5] for boxes in found]
    assert [box for box in merge_tiles(grid, found) if box.score >= 0.5] == merge_tiles(grid, sightings)
