"""How boxes in crops become a camera's detections, and how a busy detector sheds load."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy_models import scene, write_model
from trapnest.errors import InputError
from trapnest.messages import Crop, Frame
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Camera
from trapnest.vision.model import Model
from trapnest_detector.backlog import MAX_WAIT_S, FrameBacklog, QueuedFrame
from trapnest_detector.nest_detection import detect_in_frames

DAWN = datetime(2026, 3, 1, 5, tzinfo=UTC)
CAMERA = Camera(
    id="cam",
    nests=[
        {"id": "left", "polygon": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]},
        {"id": "right", "polygon": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    ],
)


def look(image, *nests):
    crops = {"left": ((0, 0, 0.6, 1), image[:, :192]), "right": ((0.4, 0, 1, 1), image[:, 128:])}
    return CAMERA, CroppedFrame(DAWN, [NestCrop(nest, *crops[nest]) for nest in nests])


def test_an_egg_by_the_wall_is_in_both_crops_and_counts_once(tmp_path):
    egg = (0.48, 0.4, 0.58, 0.6)
    model = Model.load(write_model(tmp_path / "toy.onnx"))
    image = scene(None, egg)
    both, left, none = detect_in_frames(model, [look(image, "left", "right"), look(image, "left"), look(image)])
    assert [(box.label, box.box) for box in both.boxes] == [("egg", pytest.approx(egg, abs=0.015))]
    assert (both.time, both.nests, both.model) == (DAWN, ["left", "right"], model.name)
    assert (left.boxes, left.nests, none.nests) == ([], ["left"], [])


def test_a_goose_who_pokes_into_a_crop_from_the_next_nest_is_not_in_it(tmp_path):
    model = Model.load(write_model(tmp_path / "toy.onnx"))

    def birds(left):
        crop = NestCrop("left", (0, 0, 0.54, 1), scene((left, 0.1, 0.9, 0.9))[:, :173])
        return len(detect_in_frames(model, [(CAMERA, CroppedFrame(DAWN, [crop]))])[0].boxes)

    assert (birds(0.42), birds(0.1)) == (0, 1)


def test_each_classs_own_threshold_is_a_half_and_weak_evidence_is_passed_on(tmp_path):
    model = Model.load(write_model(tmp_path / "toy.onnx", scores=(0.7, 0.3), thresholds=(0.8, 0.25)))
    assert [box.label for box in model.detect_whole([scene()])[0]] == ["egg"]
    egg, bird = detect_in_frames(model, [look(scene(), "left", "right")])[0].boxes
    assert (egg.label, bird.label) == ("egg", "bird")
    assert 0.2 < bird.score < 0.5 < egg.score


def test_pictures_of_many_shapes_get_their_own_boxes_back_from_a_batch(tmp_path):
    model = Model.load(write_model(tmp_path / "toy.onnx"))
    images = [scene(None, (n / 80, 0.4, n / 80 + 0.2, 0.6), height=(160, 320)[n % 2]) for n in range(50)]
    assert model.detect_crops(images) == [model.detect_crops([image])[0] for image in images]


def test_a_model_that_knows_no_eggs_may_not_call_nests_empty(tmp_path):
    model = Model.load(write_model(tmp_path / "toy.onnx", classes=("goose", "hand")))
    with pytest.raises(InputError, match="no class for eggs"):
        detect_in_frames(model, [look(scene(), "left")])


def queued(second, *nests, arrived_s=0):
    crops = [Crop(nest=nest, key=f"{nest}{second}", region=(0, 0, 1, 1), width=1, height=1) for nest in nests]
    return QueuedFrame("north", "cam", Frame(time=DAWN + timedelta(seconds=second), crops=crops), arrived_s)


def keys(batch):
    return [crop.key for each in batch for crop in each.frame.crops]


def test_a_burst_is_looked_at_whole_and_in_order():
    backlog = FrameBacklog()
    for second in range(3):
        backlog.add(queued(second, "a", "b"))
    assert [keys(backlog.take(4, 1)), keys(backlog.take(4, 2))] == [["a0", "b0", "a1", "b1"], ["a2", "b2"]]
    assert (bool(backlog), backlog.skipped_crops) == (False, 0)


@given(st.lists(st.tuples(st.integers(0, 99), st.sets(st.sampled_from("abc"))), unique_by=lambda frame: frame[0]))
def test_an_overloaded_detector_still_looks_at_the_newest_crop_of_every_nest(frames):
    backlog = FrameBacklog()
    for second, nests in frames:
        backlog.add(queued(second, *nests))
    taken = keys(backlog.take(1000, MAX_WAIT_S + 1))
    newest = {nest: second for second, nests in sorted(frames) for nest in nests}
    assert sorted(taken) == sorted(f"{nest}{second}" for nest, second in newest.items())
    assert backlog.skipped_crops == sum(len(nests) for _, nests in frames) - len(taken)
