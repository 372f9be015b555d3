"""The camera's and the detector's work at zones. To the toy model a red patch is a goose, and a blue one is not."""

from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest

from tests.barnyard import DAWN
from tests.toy_models import BIRD, EGG, scene, write_model
from trapnest.errors import InputError, coded_error
from trapnest.geometry import overlap
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Zone
from trapnest.vision.model import Model
from trapnest_camera.views import StillView
from trapnest_camera.zone_motion_gate import ZoneMotionGate
from trapnest_detector.zones.zone_detection import examine_zone

WIDTH, HEIGHT = 1920, 1080
WHEAT = Zone(id="wheat", species=["Goose"], polygon=[(0, 0.3), (1, 0.3), (1, 1), (0, 1)])
GRASS = cv2.resize(np.random.default_rng(0).integers(110, 190, (108, 192), np.uint8), (WIDTH, HEIGHT))


def picture(second, bird_at=None, *, sway_px=0):
    image = cv2.cvtColor(np.roll(GRASS, sway_px, 1), cv2.COLOR_GRAY2BGR)
    if bird_at:
        image[bird_at[1] : bird_at[1] + 24, bird_at[0] : bird_at[0] + 30] = (0, 0, 255)
    return StillView(1_772_337_600 + second, image)  # from noon in Shanghai


@pytest.fixture
def model(tmp_path):
    return Model.load(write_model(tmp_path / "birds.onnx", classes=("goose", "other_bird")))


class WatchedZone:
    """A zone's motion gate, whose looks a model answers at once."""

    def __init__(self, model, zone=WHEAT):
        self.gate = ZoneMotionGate([zone], ZoneInfo("Asia/Shanghai"))
        self.model = model

    def process(self, view):
        for look in self.gate.process(view):
            found = examine_zone(self.model, WHEAT, look)
            self.gate.on_detections("wheat", found)
            return found
        return None


def test_a_still_field_is_looked_at_twice_a_minute_and_not_at_all_outside_its_hours(model):
    zone, resting = WatchedZone(model), WatchedZone(model, WHEAT.model_copy(update={"hours": ["13:00-12:00"]}))
    views = {second: picture(second, (900, 100) if second > 9 else None) for second in range(0, 60, 4)}
    assert [second for second, view in views.items() if zone.process(view)] == [0, 28, 56]
    assert not any(map(resting.process, views.values()))


def test_a_far_goose_gets_a_close_up_and_keeps_it_while_she_stands_still(model):
    zone = WatchedZone(model)
    zone.process(picture(0))
    for second in range(2, 40, 4):
        found = zone.process(picture(second, (900, 700)))
        (box,) = found.boxes
        assert overlap(box.box, (900 / WIDTH, 700 / HEIGHT, 930 / WIDTH, 724 / HEIGHT)) > 0.8
        assert (found.portrait.region[2] - found.portrait.region[0]) * WIDTH < 130


def test_crops_that_sway_in_the_wind_soon_cost_no_looks_and_hide_no_goose(model):
    zone, gusts = WatchedZone(model), np.random.default_rng(1).integers(-4, 5, 40)
    looked = [bool(zone.process(picture(2 * number, sway_px=gust))) for number, gust in enumerate(gusts)]
    assert sum(looked[20:]) <= 4
    assert zone.process(picture(80, (900, 700), sway_px=3)).portrait


def test_what_has_never_moved_is_a_goose_only_if_it_was_one_at_the_first_look(model, tmp_path):
    doubtful = Model.load(write_model(tmp_path / "unsure.onnx", classes=("goose", "other_bird"), scores=(0.4, 0.4)))
    stone, sleeper = WatchedZone(doubtful), WatchedZone(model)
    assert [zone.process(picture(0, (900, 700))).boxes[0].label for zone in (stone, sleeper)] == ["goose", "goose"]
    stone.model = model
    assert [len(zone.process(picture(28, (900, 700))).boxes) for zone in (stone, sleeper)] == [0, 1]


def test_a_close_up_overrules_the_whole_picture_unless_it_shows_only_part_of_a_bird(model):
    def labels(close_up):
        crops = [NestCrop("wheat", (0, 0, 1, 1), scene(BIRD, None)), NestCrop("wheat", close_up, scene(None, EGG))]
        return [box.label for box in examine_zone(model, WHEAT, CroppedFrame(DAWN, crops)).boxes]

    assert (labels((0, 0.1, 0.5, 0.9)), labels((0.1, 0.2, 0.3, 0.4))) == (["other_bird"], ["goose"])


def test_a_species_that_the_model_does_not_know_is_an_error(model):
    (look,) = ZoneMotionGate([WHEAT]).process(picture(0))
    with pytest.raises(InputError, match=r"'pheasant'.* classes are goose, other_bird") as raised:
        examine_zone(model, WHEAT.model_copy(update={"species": ["goose", "pheasant"]}), look)
    fault = coded_error(raised.value)
    assert (fault.code, fault.values["model"].code) == ("zone.unknown_species", "zone.nest_model")
