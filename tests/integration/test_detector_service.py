"""The detector service on a real bus. The test stands where a camera would."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from redis import Redis

from tests.toy_models import EGG, scene, write_model
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Detections, ServiceStatus
from trapnest.pixels import CroppedFrame, NestCrop, PixelStore
from trapnest.topics import Event
from trapnest.vision.model import Model
from trapnest_detector.labelling.label_queue import open_label_queue
from trapnest_detector.model_comparison import switch_model
from trapnest_host.services import service_process

DAWN = datetime(2026, 3, 1, 5, tzinfo=UTC)
SITE = """
timezone: UTC
barns:
  - id: north
    cameras:
      - id: cam
        nests:
          - {id: n1, polygon: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}
          - {id: n2, polygon: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}
"""


class FakeCamera:
    def __init__(self, bus, redis):
        self.bus = bus
        self.redis = redis
        self.detections = {}
        self.details = {}

    def send(self, second, expired=(), camera="cam"):
        crops = [NestCrop("n1", (0, 0, 0.5, 1), scene(None, EGG)), NestCrop("n2", (0.5, 0, 1, 1), scene(None, None))]
        (frame,) = PixelStore(self.redis).put([CroppedFrame(DAWN + timedelta(seconds=second), crops)])
        for crop in frame.crops:
            if crop.nest in expired:
                self.redis.delete(crop.key)
        self.bus.publish([Event(topics.FRAMES, "north", camera, frame)])

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, (self.detections, self.details)
            for event in self.bus.receive(0.1):
                if isinstance(event.message, Detections):
                    self.detections.setdefault((event.message.time - DAWN).seconds, []).append(event.message)
                elif isinstance(event.message, ServiceStatus) and event.device.startswith("detector"):
                    self.details[event.device] = event.message.detail

    def answer(self, second, **how):
        self.send(second, **how)
        self.until(lambda: second in self.detections)
        return self.detections[second][0]

    def all_say(self, words, workers=1):
        self.until(lambda: sum(words in detail for detail in self.details.values()) == workers)


@pytest.fixture
def camera(mqtt_url, pixels_url):
    with Bus(mqtt_url, "camera", [topics.DETECTIONS.filter(), topics.STATUS.filter()]) as bus:
        yield FakeCamera(bus, Redis.from_url(pixels_url))


@pytest.fixture
def start(supervisor, mqtt_url, redis_url, pixels_url, tmp_path):
    (tmp_path / "site.yaml").write_text(SITE)
    settings = {
        "site": tmp_path / "site.yaml",
        "mqtt_url": mqtt_url,
        "pixels_url": pixels_url,
        "data": tmp_path / "data",
    }
    settings["redis_url"] = redis_url
    settings["model"] = write_model(tmp_path / "first.onnx", scores=(0.9, 0.55))
    return lambda workers: supervisor.start(*(service_process("detector", settings, n + 1) for n in range(workers)))


def test_a_crop_that_expired_is_never_reported_as_an_empty_nest(start, camera, tmp_path):
    start(1)
    camera.all_say("CPUExecutionProvider")
    camera.send(0, expired=("n1", "n2"))
    camera.send(1, camera="stranger")
    partial, whole = camera.answer(2, expired=("n1",)), camera.answer(3)
    assert (partial.nests, partial.boxes, whole.nests) == (["n2"], [], ["n1", "n2"])
    assert [box.box for box in whole.boxes] == [pytest.approx((0.3, 0.5, 0.4, 0.75), abs=0.02)]
    assert sorted(camera.detections) == [2, 3]
    camera.all_say("had expired")

    def doubtful_egg_is_kept():
        with open_label_queue(tmp_path / "data") as queue:
            return queue.waiting() == {"doubtful score": 1}

    camera.until(doubtful_egg_is_kept)


def test_two_workers_share_the_frames_and_both_take_a_new_model_without_a_restart(start, camera, supervisor, tmp_path):
    start(2)
    camera.all_say("first-", workers=2)
    pids = dict(supervisor.pids)
    assert {camera.answer(second).model for second in range(4)} == {Model.load(tmp_path / "first.onnx").name}
    report = switch_model(tmp_path / "data", write_model(tmp_path / "second.onnx"), force=True)
    camera.all_say("second-", workers=2)
    assert {camera.answer(second).model for second in range(4, 8)} == {report.new}
    assert [len(answers) for answers in camera.detections.values()] == [1] * 8
    assert supervisor.pids == pids
