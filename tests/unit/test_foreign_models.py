"""Tests the recognition and decoding of other projects' ONNX models."""

import pytest

from tests.toy_models import BIRD, EGG, scene, write_model
from trapnest.coded_text import CodedText
from trapnest.errors import InputError, coded_error
from trapnest.vision.foreign.layouts import LAYOUTS
from trapnest.vision.model import Model, sidecar_file

ULTRALYTICS = {"author": "Ultralytics", "task": "detect", "names": "{0: 'bird', 1: 'egg'}"}


def with_sidecar(path, text):
    sidecar_file(path).write_text(text)
    return path


def assert_finds_both(model):
    for boxes in model.detect_whole([scene(), scene(width=150, height=300), scene()]):
        assert {box.label: (box.score, *box.box) for box in boxes} == {
            "bird": pytest.approx((0.9, *BIRD), abs=0.025),
            "egg": pytest.approx((0.9, *EGG), abs=0.025),
        }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_family_puts_the_bird_and_the_egg_where_they_are(tmp_path, layout):
    path = with_sidecar(write_model(tmp_path / "m.onnx", layout), f"layout: {layout}\nclasses: [bird, egg]")
    assert_finds_both(Model.load(path))


@pytest.mark.parametrize("layout", ["yolov8", "yolo26", "yolov5"])
def test_an_ultralytics_file_needs_no_sidecar(tmp_path, layout):
    assert_finds_both(Model.load(write_model(tmp_path / "m.onnx", layout, metadata=ULTRALYTICS)))


@pytest.mark.parametrize("layout", ["yolov8", "yolov5", "yolox", "yolov4"])
def test_a_plain_layout_is_asked_only_for_its_classes(tmp_path, layout):
    path = write_model(tmp_path / "m.onnx", layout)
    with pytest.raises(InputError, match=r"does not name its classes \(it has 2\)") as refusal:
        Model.load(path)
    assert "layout" not in str(refusal.value).replace(str(tmp_path), "")
    assert_finds_both(Model.load(with_sidecar(path, "Classes: bird, egg")))


@pytest.mark.parametrize("layout", ["yolo26", "yolox-decoded"])
def test_an_ambiguous_layout_is_refused_with_the_question_to_answer(tmp_path, layout):
    path = write_model(tmp_path / "m.onnx", layout)
    with pytest.raises(InputError, match="Which made it") as refusal:
        Model.load(path)
    assert f"{layout}: " in str(refusal.value)
    assert str(sidecar_file(path)) in str(refusal.value)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("layout: yolov4\nclasses: [bird, egg]", "not the output of yolov4"),
        ("classes: [bird]", "has 2 classes"),
        ("layout: yolo9000", "use one of yolov5"),
        ("clases: [bird, egg]", "Did you mean 'classes'"),
        ("classes: [bird, egg]\nthresholds: {duck: 0.3}", "no class 'duck'"),
        ("classes: [bird", "not valid YAML"),
    ],
)
def test_a_sidecar_that_does_not_fit_is_refused(tmp_path, answer, fault):
    with pytest.raises(InputError, match=fault):
        Model.load(with_sidecar(write_model(tmp_path / "m.onnx", "yolov5"), answer))


def test_a_threshold_of_ones_own_becomes_a_half_and_a_new_name(tmp_path):
    path = write_model(tmp_path / "m.onnx", "yolov8", scores=(0.3, 0.3), metadata=ULTRALYTICS)
    plain = Model.load(path)
    tuned = Model.load(with_sidecar(path, "thresholds: {Egg: 0.25}"))
    assert plain.detect_whole([scene()]) == [[]]
    assert [box.label for box in tuned.detect_whole([scene()])[0]] == ["egg"]
    assert plain.name != tuned.name


def test_a_file_with_a_fixed_batch_takes_any_number_of_pictures(tmp_path):
    assert_finds_both(Model.load(write_model(tmp_path / "m.onnx", "yolov8", metadata=ULTRALYTICS, batch=2)))


def test_rotated_boxes_are_refused_rather_than_misread(tmp_path):
    with pytest.raises(InputError, match="upright boxes"):
        Model.load(write_model(tmp_path / "m.onnx", "yolov8", metadata=ULTRALYTICS | {"task": "obb"}))


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [("m.onnx", None, "Cannot read"), ("m.onnx", b"<html>", "not an ONNX model"), ("best.pt", b"PK", "Export it")],
)
def test_a_file_that_is_no_model_gets_one_message(tmp_path, name, content, fault):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=fault):
        Model.load(tmp_path / name)


def codes_within(value):
    if not isinstance(value, CodedText):
        return set()
    return {value.code}.union(*map(codes_within, value.values.values()))


def test_a_page_can_translate_every_part_of_why_a_model_was_refused(tmp_path):
    with pytest.raises(InputError) as missing:
        Model.load(tmp_path / "none.onnx")
    with pytest.raises(InputError) as ambiguous:
        Model.load(write_model(tmp_path / "m.onnx", "yolo26"))
    assert codes_within(coded_error(missing.value)) == {"model.unreadable", "system.no_such_file", "model.name_a_file"}
    assert codes_within(coded_error(ambiguous.value)) >= {"model.which_layout", "model.which_classes"}
    assert "verbatim" not in codes_within(coded_error(ambiguous.value))
