"""The rule that rates a nest's picture, and the detection of a camera that has been shifted."""

import cv2
import numpy as np
import pytest

from benchmarks.picture_quality import CAMERAS, nests_of
from trapnest.geometry import bounds
from trapnest.messages import Box, Detections
from trapnest.site import Nest
from trapnest.vision.pictures import read_picture
from trapnest_camera.folder import pictures_in
from trapnest_camera.nest_motion_gate import crop_all_nests
from trapnest_camera.quality.inspector import PictureInspector
from trapnest_camera.views import StillView, crop_pixels
from trapnest_sim.drawing import BarnScene
from trapnest_sim.picture_defects import blurred, covered, exposed, knocked
from trapnest_sim.script import CameraScript, NestScript, ScriptedStay, band, polygon

NESTS = [Nest(id=f"n{place}", polygon=polygon(place)) for place in range(2)]
FIRST, WHOLE = bounds(polygon(0)), (0, 0, 1, 1)
SCENE = BarnScene(
    CameraScript("cam1", (NestScript("n0", 1, (ScriptedStay(band(1, 1), 9, 33, 1),)), NestScript("n1", 2, ())))
)
CLEAR = SCENE.frame(0)
SEEDS = range(8)


class Camera:
    """Shows an inspector one picture a minute."""

    def __init__(self, *pictures, nests=NESTS, saved=None):
        self.nests = nests
        self.inspector = PictureInspector(nests)
        self.time_s = 1e9
        if saved:
            self.inspector.restore(saved)
        for picture in pictures:
            assert self.faults(picture) == {}

    def faults(self, picture, found=()):
        self.time_s += 60
        view = StillView(self.time_s, picture)
        (look,) = crop_all_nests(view, self.nests)
        faults = self.inspector.inspect(look, view)
        self.inspector.on_detections(Detections(time=look.time, boxes=found))
        return {nest: fault.code for nest, fault in faults.nests.items()}

    def advice(self, picture):
        rating = self.inspector.rate("n0", StillView(self.time_s, picture))
        assert rating.fault is None
        return [advice.code for advice in rating.advice]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_spoilt_nest_has_a_fault_and_its_neighbour_has_none(seed):
    random, camera = np.random.default_rng(seed), Camera(CLEAR)
    assert camera.faults(exposed(CLEAR, FIRST, random.uniform(0, 0.05))) == {"n0": "dark"}
    assert camera.faults(exposed(CLEAR, FIRST, random.uniform(6, 20))) == {"n0": "burnt_out"}
    assert camera.faults(covered(CLEAR, FIRST, random.uniform(0.6, 1), random.uniform(40, 200))) == {"n0": "covered"}
    assert camera.faults(blurred(CLEAR, FIRST, random.uniform(0.05, 0.1))) == {"n0": "blurred", "n1": "blurred"}
    assert camera.faults(CLEAR) == {}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_light_that_a_person_could_count_by_is_a_fault_or_a_knock(seed):
    random, camera = np.random.default_rng(seed), Camera(CLEAR)
    for _ in range(6):
        light = np.linspace(*random.uniform(0.3, 1.1, 2), CLEAR.shape[1])[:, None]
        picture = 255 * (SCENE.frame(random.uniform(0, 40)) / 255) ** random.uniform(0.6, 1.4) * light
        picture = np.clip(picture + random.uniform(0, 30), 0, 255).astype(np.uint8)
        assert camera.faults(blurred(picture, FIRST, random.uniform(0.001, 0.01))) == {}


def test_a_picture_that_can_be_counted_gets_advice():
    camera, (left, top, right, bottom) = Camera(), FIRST
    assert camera.advice(CLEAR) == []
    assert camera.advice(exposed(CLEAR, WHOLE, 0.22)) == ["dim"]
    assert camera.advice(exposed(CLEAR, (left, top, right, top + (bottom - top) / 3), 20)) == ["hot_spot"]
    assert camera.advice(blurred(CLEAR, FIRST, 0.028)) == ["soft"]
    assert camera.advice(cv2.resize(CLEAR, (160, 90), interpolation=cv2.INTER_AREA)) == ["small"]


def test_a_plain_floor_is_no_cover_once_an_egg_has_been_seen_on_it():
    empty = covered(CLEAR, FIRST, 1)
    laid = empty.copy()
    cv2.ellipse(crop_pixels(laid, FIRST), (90, 90), (20, 14), 0, 0, 360, (240, 240, 240), -1)
    assert Camera(laid).faults(empty) == {}


@pytest.mark.parametrize("label", ["bird", "egg"])
def test_a_plain_floor_is_no_cover_when_what_lay_on_it_has_gone(label):
    camera, empty = Camera(), covered(CLEAR, FIRST, 0.8)
    assert camera.faults(CLEAR, found=[Box(label=label, score=0.9, box=FIRST)]) == {}
    assert camera.faults(empty) == {}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_knock_is_noticed_and_putting_the_camera_back_clears_it(seed):
    random, camera = np.random.default_rng(seed), Camera(CLEAR)
    right, down = random.choice([-1, 1], 2) * random.uniform([0.08, 0], [0.14, 0.25])
    askew = knocked(SCENE.frame(20), right, down, random.uniform(-15, 15))
    assert camera.faults(knocked(CLEAR, right=0.015)) == {}
    assert camera.faults(askew) == camera.faults(askew) == {"n0": "moved", "n1": "moved"}
    assert camera.faults(CLEAR) == {}


def test_a_camera_that_creeps_has_moved_once_the_steps_add_up():
    camera = Camera(CLEAR)
    faults = [camera.faults(knocked(CLEAR, down=0.02 * step)) for step in range(1, 11)]
    assert (faults[0], faults[-1]) == ({}, {"n0": "moved", "n1": "moved"})


def test_a_knock_during_a_restart_is_noticed_until_the_nests_are_redrawn():
    saved, askew = Camera(CLEAR).inspector.save(), knocked(CLEAR, right=0.1)
    redrawn = [Nest(id=nest.id, polygon=[(x + 0.1, y) for x, y in nest.polygon]) for nest in NESTS]
    assert Camera(saved=saved).faults(askew) == {"n0": "moved", "n1": "moved"}
    assert Camera(nests=redrawn, saved=saved).faults(askew) == {}


def test_a_bird_who_walks_past_the_lens_is_not_a_knock():
    plumage = cv2.resize(np.random.default_rng(0).integers(60, 250, (20, 20, 3), np.uint8), CLEAR.shape[1::-1])
    width, camera = CLEAR.shape[1] // 2, Camera()
    for left in range(0, width, width // 4):
        picture = CLEAR.copy()
        picture[:, left : left + width] = plumage[:, :width]
        assert "moved" not in camera.faults(picture).values()


@pytest.mark.parametrize("name", CAMERAS)
def test_no_real_picture_is_unknown_even_if_the_detector_misses_its_bird(shared, name):
    pictures, regions = CAMERAS[name]
    paths = sorted(pictures_in(shared / "data" / name / pictures))
    Camera(*map(read_picture, paths), nests=nests_of(regions))
