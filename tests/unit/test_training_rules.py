"""Tests the parts of training that need no training run."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from trapnest.errors import InputError
from trapnest.messages import Box
from trapnest.vision.datasets import Dataset, Label, LabelledPicture
from trapnest.vision.model import Model
from trapnest.vision.native import NativeFormat
from trapnest_trainer.config import TrainConfig
from trapnest_trainer.data.geometric_augmentation import GeometricAugmentation, random_window
from trapnest_trainer.data.photometric_augmentation import jitter_camera
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.slivers import ignore_unlabelled_slivers
from trapnest_trainer.data.training_image import TrainingImage
from trapnest_trainer.data.training_set import build_training_set
from trapnest_trainer.data.validation_split import hold_out, near_duplicate_groups
from trapnest_trainer.hardware import TrainingHardware
from trapnest_trainer.recipes import RECIPES
from trapnest_trainer.request import TrainRequest
from trapnest_trainer.scenes.canvas import SceneCanvas
from trapnest_trainer.scenes.generator import NestSceneGenerator, SceneClasses
from trapnest_trainer.scenes.lighting import DirectionalLight
from trapnest_trainer.scenes.sprites import RgbaSprite
from trapnest_trainer.strong_stage import StrongStage
from trapnest_trainer.thread_governor import ThreadGovernor
from trapnest_trainer.weight_averaging import closest_that_fits

FORMAT = NativeFormat(arch="nest", classes=["bird", "egg"], crop_px=192, whole_px=352, thresholds=[0.3, 0.6])
quick = settings(max_examples=40, deadline=None, derandomize=True)


def one_picture_set(folder, label, split=None):
    path = folder / f"{label}-{len(list(folder.iterdir()))}.png"
    cv2.imwrite(str(path), np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8))
    picture = LabelledPicture(path, (Label(label, (0.2, 0.2, 0.6, 0.6)),), split, 160, 120)
    return Dataset(folder, "YOLO", [label], [picture], [])


@quick
@given(st.integers(1, 5000), st.integers(1, 5000))
def test_no_shape_of_nest_costs_more_than_a_square_one(width, height):
    across, down = FORMAT.input_size(width, height, whole=False)
    assert across % 32 == down % 32 == 0
    assert 0.7 * 192**2 <= across * down <= 192**2


def test_a_colour_cast_does_not_change_what_the_network_sees():
    image = np.random.default_rng(0).integers(40, 160, (100, 140, 3), np.uint8)
    pink = image + np.array([30, 0, 60], np.uint8)
    assert np.allclose(FORMAT.prepare(image, False)[0], FORMAT.prepare(pink, False)[0], atol=0.05)


def test_each_class_s_own_threshold_becomes_one_half():
    candidates = np.array([[0, 0, 96, 48, 0.3, 0.0], [96, 96, 192, 192, 0.0, 0.6], [0, 96, 50, 150, 0.29, 0.59]])
    boxes = FORMAT.decode([candidates], FORMAT.input_size(100, 100, whole=False), 0.499)
    assert {(box.label, round(box.score, 3), box.box) for box in boxes} == {
        ("bird", 0.5, (0, 0, 0.5, 0.25)),
        ("egg", 0.5, (0.5, 0.5, 1, 1)),
    }


def test_a_model_from_a_later_release_is_refused_with_the_cure():
    later = {"trapnest": FORMAT.model_dump_json().replace('"version":1', '"version":2')}
    with pytest.raises(InputError, match=r"barn\.onnx.*Upgrade"):
        NativeFormat.from_metadata(later, "barn.onnx")


@quick
@given(st.integers(0, 10**6), st.floats(0.15, 2))
def test_a_box_follows_its_egg_however_the_window_is_turned(seed, scale):
    image = cv2.ellipse(np.zeros((900, 900, 3), np.uint8), ((470, 430), (80, 56), 0), (0, 255, 0), -1)
    sample = TrainingSample(image, np.array([[430.5, 402.5, 510.5, 458.5]]), np.array([1]))
    window = random_window(
        sample,
        scale,
        sample.corners[0],
        (640, 640),
        GeometricAugmentation(45, 0.5, 1.2, 1.2),
        np.random.default_rng(seed),
    )
    green = window.image[..., 1].astype(int) - window.image[..., 0] > 127
    left, top, width, height = cv2.boundingRect(green.astype(np.uint8))
    if left > 0 and top > 0 and left + width < 640 and top + height < 640:
        assert window.corners[0] == pytest.approx([left, top, left + width, top + height], abs=2.5)


def test_frames_of_a_still_nest_stay_on_one_side_of_the_split():
    rng = np.random.default_rng(0)
    moments = rng.permutation(np.repeat(np.arange(20), 3))
    thumbnails = rng.normal(size=(20, 1024))[moments] + rng.normal(0, 0.02, (60, 1024))
    thumbnails /= thumbnails.std(1, keepdims=True)
    held = np.array(hold_out(near_duplicate_groups([f"{index}.jpg" for index in range(60)], thumbnails), rng))
    assert held.sum() == 9
    assert not set(moments[held]) & set(moments[~held])


def test_altered_copies_of_one_picture_are_near_duplicates():
    names = ["hen_jpg.rf.01.jpg", "goose_jpg.rf.02.jpg", "hen_jpg.rf.03.jpg"]
    assert near_duplicate_groups(names, np.random.default_rng(0).normal(size=(3, 1024))) == [0, 1, 0]


def test_sets_that_spell_a_class_differently_teach_one_class(tmp_path):
    sets = [one_picture_set(tmp_path, label) for label in ("Egg", "egg", "Goose", "hen")]
    assert build_training_set(sets, False, np.random.default_rng(0)).classes == ["Egg", "Goose", "hen"]
    assert build_training_set(sets, True, np.random.default_rng(0)).classes == ["egg", "bird"]


def test_a_picture_cut_short_is_named_with_the_labels_it_costs(tmp_path):
    sets = [one_picture_set(tmp_path, "egg") for _ in range(2)]
    damaged = sets[1].pictures[0].path
    damaged.write_bytes(damaged.read_bytes()[:200])
    training_set = build_training_set(sets, False, np.random.default_rng(0))
    assert len(training_set.train) == 1
    assert any(damaged.name in note and "1 labels" in note for note in training_set.notes)


def test_validation_pictures_alone_teach_nothing(tmp_path):
    with pytest.raises(InputError, match="No training picture"):
        build_training_set([one_picture_set(tmp_path, "egg", "val")], False, np.random.default_rng(0))


def test_the_paper_s_recipe_freezes_and_decays_then_frees_and_restarts():
    rates = [RECIPES["paper"].schedule((epoch + 0.01) / 100) for epoch in range(100)]
    assert all(rate.backbone == 0 for rate in rates[:50])
    assert all(
        later.neck_and_head == pytest.approx(0.92 * earlier.neck_and_head) for earlier, later in pairwise(rates[:50])
    )
    assert all(5e-6 <= rate.backbone <= 2e-5 for rate in rates[50:])
    assert [epoch for epoch in range(51, 100) if rates[epoch].neck_and_head > rates[epoch - 1].neck_and_head] == [
        *range(55, 100, 5)
    ]


def test_an_egg_under_a_sitting_bird_has_no_box_and_a_half_hidden_one_has_half():
    def block(side):
        return RgbaSprite(np.zeros((side, side, 3), np.float32), np.ones((side, side), np.float32))

    blank = TrainingSample.background(np.zeros((100, 100, 3), np.uint8))
    canvas = SceneCanvas(blank, DirectionalLight.random(np.random.default_rng(0)))
    canvas.paste(block(10), np.array([50, 50]), 1)
    canvas.paste(block(10), np.array([70, 50]), 1)
    canvas.paste(block(40), np.array([50, 50]), 0)
    scene = canvas.to_sample()
    assert scene.corners.tolist() == [[70, 45, 75, 55], [30, 30, 70, 70]]
    assert scene.class_ids.tolist() == [1, 0]


def test_a_sliver_that_has_no_label_is_ignored_and_a_false_egg_far_from_the_heap_is_still_taught(tmp_path):
    heap, sliver, crumb = [(0.4, 0.4, 0.5, 0.5), (0.48, 0.4, 0.58, 0.5)], (0.4, 0.36, 0.5, 0.42), (0.1, 0.1, 0.2, 0.2)
    training_set = build_training_set([one_picture_set(tmp_path, "egg")], False, np.random.default_rng(0))
    picture = training_set.train[0].picture._replace(boxes=tuple(Label("egg", box) for box in heap))
    found = [Box(label="egg", score=0.8, box=box) for box in (*heap, sliver, crumb)]
    model = SimpleNamespace(detect_whole=lambda *_: [found])
    training_set = replace(training_set, train=[TrainingImage(picture, (0, 0))])
    (photo,) = ignore_unlabelled_slivers(training_set, model, lambda _: True).train
    sample = photo.load()
    assert sample.ignored[:, :4] / np.tile(sample.size, 2) == pytest.approx(np.array([sliver]))


def test_generated_nests_hold_birds_heaps_of_eggs_and_nothing(tmp_path):
    rng = np.random.default_rng(0)
    training_set = build_training_set([one_picture_set(tmp_path, label) for label in ("hen", "egg")], False, rng)
    generator = NestSceneGenerator(training_set, SceneClasses.among(training_set.classes), rng)
    scenes = [generator.generate() for _ in range(60)]
    eggs = [int((scene.class_ids == 1).sum()) for scene in scenes]
    assert min(eggs) == 0
    assert max(eggs) >= 8
    assert 10 < sum(0 in scene.class_ids for scene in scenes) < 55
    assert all(jitter_camera(scene.image, rng).shape == scene.image.shape for scene in scenes)


@pytest.mark.parametrize("classes", [["cherry"], ["brown egg", "white egg"], ["egg", "goose", "duck"]])
def test_nothing_is_drawn_that_could_not_be_labelled(classes):
    assert SceneClasses.among(classes) is None


def test_training_takes_idle_cores_and_gives_them_back_to_a_busy_barn():
    governor = ThreadGovernor(max_threads=4)
    assert governor.after_step(1, cpu_s=1, idle_s=0.3) == 1
    assert governor.after_step(1, cpu_s=1, idle_s=6.9) == 4
    assert governor.after_step(1, cpu_s=2.2, idle_s=0) == 2


def test_a_container_s_quota_is_tried_less_and_less_often():
    governor = ThreadGovernor(max_threads=8)
    threads = [governor.after_step(1, cpu_s=1, idle_s=15) for _ in range(600)]
    assert threads.count(8) < 10


@pytest.mark.parametrize(("pictures", "needed", "share"), [(10, 0, 0.2), (360, 0, 0.9), (10, 0.5, 0.6), (10, 0.7, 1)])
def test_a_few_pictures_move_the_weights_only_as_far_as_it_takes_to_fit_them(pictures, needed, share):
    initial, tuned = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)
    torch.nn.init.zeros_(initial.weight)
    torch.nn.init.ones_(tuned.weight)
    network, _ = closest_that_fits(initial, tuned, pictures, lambda each: float(each.weight.item() >= needed))
    assert network.weight.item() == pytest.approx(share)
    assert (initial.weight.item(), tuned.weight.item()) == (0, 1)


@pytest.mark.parametrize(("steps", "searched"), [(2, 2), (None, 0)])
def test_a_run_of_so_many_steps_searches_the_same_heaps_however_slow_the_machine(
    tmp_path, monkeypatch, steps, searched
):
    training_set = build_training_set([one_picture_set(tmp_path, "egg")], False, np.random.default_rng(0))
    heap = (Label("egg", (0.4, 0.4, 0.5, 0.5)), Label("egg", (0.48, 0.4, 0.58, 0.5)))
    image = TrainingImage(training_set.train[0].picture._replace(boxes=heap), (0, 0))
    config = TrainConfig(replace(training_set, train=[image] * 3), FORMAT, RECIPES["quick"], 0, 1)
    request = TrainRequest([tmp_path], tmp_path / "model.onnx", steps=steps)
    stage = StrongStage(request, config, TrainingHardware.detect(1), print)
    shipped = SimpleNamespace(detect_whole=lambda *_: [[Box(label="egg", score=0.8, box=(0.4, 0.36, 0.5, 0.42))]])
    monkeypatch.setattr(Model, "load", lambda **_: shipped)
    images = stage._config_ignoring_slivers(time_limit_s=0).training_set.train
    assert len([image for image in images if image.ignored]) == searched
