"""The parts of training that need no training run."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trapnest.errors import InputError
from trapnest.messages import Box
from trapnest.vision.datasets import Dataset, Label, LabelledPicture
from trapnest.vision.native import NativeFormat
from trapnest_trainer.augment import Framing, frame, vary_camera
from trapnest_trainer.examples import Example
from trapnest_trainer.governor import Governor
from trapnest_trainer.photos import Photo, gather, hold_out, twin_groups
from trapnest_trainer.recipes import RECIPES
from trapnest_trainer.scenes.canvas import Canvas
from trapnest_trainer.scenes.paint import Light, Sprite
from trapnest_trainer.scenes.studio import Roles, Studio
from trapnest_trainer.slivers import with_slivers_in_doubt

FORM = NativeFormat(arch="nest", classes=["bird", "egg"], crop_px=192, whole_px=352, thresholds=[0.3, 0.6])
quick = settings(max_examples=40, deadline=None, derandomize=True)


def one_picture_set(folder, label, split=None):
    path = folder / f"{label}-{len(list(folder.iterdir()))}.png"
    cv2.imwrite(str(path), np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8))
    picture = LabelledPicture(path, (Label(label, (0.2, 0.2, 0.6, 0.6)),), split, 160, 120)
    return Dataset(folder, "YOLO", [label], [picture], [])


@quick
@given(st.integers(1, 5000), st.integers(1, 5000))
def test_no_shape_of_nest_costs_more_than_a_square_one(width, height):
    across, down = FORM.input_size(width, height, whole=False)
    assert across % 32 == down % 32 == 0
    assert 0.7 * 192**2 <= across * down <= 192**2


def test_a_colour_cast_does_not_change_what_the_network_sees():
    image = np.random.default_rng(0).integers(40, 160, (100, 140, 3), np.uint8)
    pink = image + np.array([30, 0, 60], np.uint8)
    assert np.allclose(FORM.prepare(image, False)[0], FORM.prepare(pink, False)[0], atol=0.05)


def test_each_class_s_own_threshold_becomes_one_half():
    candidates = np.array([[0, 0, 96, 48, 0.3, 0.0], [96, 96, 192, 192, 0.0, 0.6], [0, 96, 50, 150, 0.29, 0.59]])
    boxes = FORM.decode([candidates], FORM.input_size(100, 100, whole=False), 0.499)
    assert {(box.label, round(box.score, 3), box.box) for box in boxes} == {
        ("bird", 0.5, (0, 0, 0.5, 0.25)),
        ("egg", 0.5, (0.5, 0.5, 1, 1)),
    }


def test_a_model_from_a_later_release_is_refused_with_the_cure():
    later = {"trapnest": FORM.model_dump_json().replace('"version":1', '"version":2')}
    with pytest.raises(InputError, match=r"barn\.onnx.*Upgrade"):
        NativeFormat.from_metadata(later, "barn.onnx")


@quick
@given(st.integers(0, 10**6), st.floats(0.15, 2))
def test_a_box_follows_its_egg_however_the_window_is_turned(seed, scale):
    image = cv2.ellipse(np.zeros((900, 900, 3), np.uint8), ((470, 430), (80, 56), 0), (0, 255, 0), -1)
    example = Example(image, np.array([[430.5, 402.5, 510.5, 458.5]]), np.array([1]))
    window = frame(
        example, scale, example.corners[0], (640, 640), Framing(45, 0.5, 1.2, 1.2), np.random.default_rng(seed)
    )
    green = window.image[..., 1].astype(int) - window.image[..., 0] > 127
    left, top, width, height = cv2.boundingRect(green.astype(np.uint8))
    if left > 0 and top > 0 and left + width < 640 and top + height < 640:
        assert window.corners[0] == pytest.approx([left, top, left + width, top + height], abs=2.5)


def test_frames_of_a_still_nest_stay_on_one_side_of_the_split():
    random = np.random.default_rng(0)
    moments = random.permutation(np.repeat(np.arange(20), 3))
    thumbnails = random.normal(size=(20, 1024))[moments] + random.normal(0, 0.02, (60, 1024))
    thumbnails /= thumbnails.std(1, keepdims=True)
    held = np.array(hold_out(twin_groups([f"{index}.jpg" for index in range(60)], thumbnails), random))
    assert held.sum() == 9
    assert not set(moments[held]) & set(moments[~held])


def test_altered_copies_of_one_picture_are_near_duplicates():
    names = ["hen_jpg.rf.01.jpg", "goose_jpg.rf.02.jpg", "hen_jpg.rf.03.jpg"]
    assert twin_groups(names, np.random.default_rng(0).normal(size=(3, 1024))) == [0, 1, 0]


def test_sets_that_spell_a_class_differently_teach_one_class(tmp_path):
    sets = [one_picture_set(tmp_path, label) for label in ("Egg", "egg", "Goose", "hen")]
    assert gather(sets, False, np.random.default_rng(0)).classes == ["Egg", "Goose", "hen"]
    assert gather(sets, True, np.random.default_rng(0)).classes == ["egg", "bird"]


def test_a_picture_cut_short_is_named_with_the_labels_it_costs(tmp_path):
    sets = [one_picture_set(tmp_path, "egg") for _ in range(2)]
    damaged = sets[1].pictures[0].path
    damaged.write_bytes(damaged.read_bytes()[:200])
    album = gather(sets, False, np.random.default_rng(0))
    assert len(album.train) == 1
    assert any(damaged.name in note and "1 labels" in note for note in album.notes)


def test_validation_pictures_alone_teach_nothing(tmp_path):
    with pytest.raises(InputError, match="No training picture"):
        gather([one_picture_set(tmp_path, "egg", "val")], False, np.random.default_rng(0))


def test_the_paper_s_recipe_freezes_and_decays_then_frees_and_restarts():
    rates = [RECIPES["paper"].rates((epoch + 0.01) / 100) for epoch in range(100)]
    assert all(rate.backbone == 0 for rate in rates[:50])
    assert all(later.rest == pytest.approx(0.92 * earlier.rest) for earlier, later in pairwise(rates[:50]))
    assert all(5e-6 <= rate.backbone <= 2e-5 for rate in rates[50:])
    assert [epoch for epoch in range(51, 100) if rates[epoch].rest > rates[epoch - 1].rest] == [*range(55, 100, 5)]


def test_an_egg_under_a_sitting_bird_has_no_box_and_a_half_hidden_one_has_half():
    def block(side):
        return Sprite(np.zeros((side, side, 3), np.float32), np.ones((side, side), np.float32))

    blank = Example(np.zeros((100, 100, 3), np.uint8), np.zeros((0, 4)), np.zeros(0, np.int64))
    canvas = Canvas(blank, Light.any(np.random.default_rng(0)))
    canvas.paste(block(10), np.array([50, 50]), 1)
    canvas.paste(block(10), np.array([70, 50]), 1)
    canvas.paste(block(40), np.array([50, 50]), 0)
    scene = canvas.finish()
    assert scene.corners.tolist() == [[70, 45, 75, 55], [30, 30, 70, 70]]
    assert scene.kinds.tolist() == [1, 0]


def test_a_sliver_that_has_no_label_is_in_doubt_and_a_false_egg_far_from_the_heap_is_still_taught(tmp_path):
    heap, sliver, crumb = [(0.4, 0.4, 0.5, 0.5), (0.48, 0.4, 0.58, 0.5)], (0.4, 0.36, 0.5, 0.42), (0.1, 0.1, 0.2, 0.2)
    album = gather([one_picture_set(tmp_path, "egg")], False, np.random.default_rng(0))
    picture = album.train[0].picture._replace(boxes=tuple(Label("egg", box) for box in heap))
    found = [Box(label="egg", score=0.8, box=box) for box in (*heap, sliver, crumb)]
    model = SimpleNamespace(detect_whole=lambda *_: [found])
    (photo,) = with_slivers_in_doubt(replace(album, train=[Photo(picture, (0, 0))]), model, 60).train
    example = photo.load()
    assert example.doubtful[:, :4] / np.tile(example.size, 2) == pytest.approx(np.array([sliver]))


def test_generated_nests_hold_birds_heaps_of_eggs_and_nothing(tmp_path):
    random = np.random.default_rng(0)
    album = gather([one_picture_set(tmp_path, label) for label in ("hen", "egg")], False, random)
    studio = Studio(album, Roles.among(album.classes), random)
    scenes = [studio.scene() for _ in range(60)]
    eggs = [int((scene.kinds == 1).sum()) for scene in scenes]
    assert min(eggs) == 0
    assert max(eggs) >= 8
    assert 10 < sum(0 in scene.kinds for scene in scenes) < 55
    assert all(vary_camera(scene.image, random).shape == scene.image.shape for scene in scenes)


@pytest.mark.parametrize("classes", [["cherry"], ["brown egg", "white egg"], ["egg", "goose", "duck"]])
def test_nothing_is_drawn_that_could_not_be_labelled(classes):
    assert Roles.among(classes) is None


def test_training_takes_idle_cores_and_gives_them_back_to_a_busy_barn():
    governor = Governor(most=4)
    assert governor.after_step(1, cpu_s=1, idle_s=0.3) == 1
    assert governor.after_step(1, cpu_s=1, idle_s=6.9) == 4
    assert governor.after_step(1, cpu_s=2.2, idle_s=0) == 2


def test_a_container_s_quota_is_tried_less_and_less_often():
    governor = Governor(most=8)
    threads = [governor.after_step(1, cpu_s=1, idle_s=15) for _ in range(600)]
    assert threads.count(8) < 10
