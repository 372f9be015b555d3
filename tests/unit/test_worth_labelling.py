"""Which frames the detector keeps for a person to label."""

import logging
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.toy_models import BIRD, EGG, scene
from trapnest import topics
from trapnest.messages import Box, Correction, TagRead, Visit
from trapnest.pixels import NestCrop
from trapnest.topics import Event
from trapnest_detector.labelling import label_queue
from trapnest_detector.labelling.collector import FrameCollector
from trapnest_detector.nest_detection import CropResult

DAWN = datetime(2026, 3, 1, 5, tzinfo=UTC)


def at(second):
    return DAWN + timedelta(seconds=second)


class Barn:
    def __init__(self, data):
        self.data = data
        self.collector = FrameCollector(data, [("north", "n1"), ("north", "n2")])

    def look(self, second, bird=0, egg=0, nest="n1", image=None):
        """`bird` and `egg` are scores. Unless it is given, each look's picture is unlike the others."""
        noise = np.random.default_rng(second).integers(0, 255, (16, 16, 3), np.uint8)
        boxes = [Box(label=n, score=s, box=b) for n, s, b in (("bird", bird, BIRD), ("egg", egg, EGG)) if s]
        crop = NestCrop(nest, (0, 0, 1, 1), noise if image is None else image)
        self.collector.add_results("north", [CropResult(at(second), crop, boxes, boxes, "toy")], second)
        self.collector.flush()

    def handle(self, channel, message):
        self.collector.handle(Event(channel, "north", "n1", message))
        self.collector.flush()

    def band(self, *seconds):
        for second in seconds:
            self.handle(topics.TAG, TagRead(time=at(second), tag="156000012345678"))

    def kept(self):
        with label_queue.open_label_queue(self.data) as frames:
            return sorted(((frame.time - DAWN).seconds, frame.reason) for frame in frames.export(1000))


@pytest.fixture
def barn(tmp_path):
    return Barn(tmp_path / "detector")


def test_a_doubtful_egg_is_kept_once_and_a_sure_one_never(barn):
    for second, score in enumerate((0.95, 0.22, 0.55, 0.45)):
        barn.look(second, egg=score)
    assert barn.kept() == [(2, "doubtful score")]


def test_the_same_scene_is_not_kept_again_but_one_with_a_moved_egg_is(barn):
    noisy = (scene() + np.random.default_rng(0).integers(0, 12, scene().shape)).clip(0, 255).astype(np.uint8)
    for hour, image in enumerate((scene(), noisy, scene(egg=(0.5, 0.1, 0.6, 0.25)))):
        barn.look(hour * 3600, egg=0.5, image=image)
    assert [second for second, _ in barn.kept()] == [0, 7200]


def test_a_band_read_with_no_bird_seen_is_kept(barn):
    barn.band(0, 60)
    barn.look(100)
    assert barn.kept() == []
    barn.band(110)
    assert barn.kept() == [(100, "band but no bird")]


def test_the_empty_nest_just_before_and_after_a_seen_visit_is_not(barn):
    barn.look(9)
    barn.band(10)
    barn.look(13, bird=0.9)
    barn.band(60, 120)
    barn.look(122)
    assert barn.kept() == []


def test_a_visit_corrected_after_a_restart_gives_its_before_during_and_after(barn):
    for second, bird, egg in ((0, 0, 0.9), (50, 0, 0), (100, 0.9, 0), (150, 0.9, 0), (200, 0, 0), (900, 0.9, 0)):
        barn.look(second, bird, egg)
    facts = {"tag": None, "eggs": 0, "basis": "seen", "confidence": 1, "review": False}
    barn.handle(topics.VISIT, Visit(id="v1", revision=1, barn="north", nest="n1", start=at(98), end=at(199), **facts))
    later = Barn(barn.data)
    later.handle(topics.CORRECTION, Correction(time=at(9000), visit="unknown", by="", tag=None, eggs=1))
    assert later.kept() == []
    later.handle(topics.CORRECTION, Correction(time=at(9000), visit="v1", by="", tag=None, eggs=1))
    assert later.kept() == [(second, "corrected visit") for second in (50, 100, 200)]


def test_a_troublesome_nest_fills_neither_the_disk_nor_the_queue(barn, monkeypatch):
    monkeypatch.setattr(label_queue, "MAX_WAITING", 4)
    monkeypatch.setattr(label_queue, "MAX_RECENT_PER_NEST", 3)
    barn.look(0, egg=0.5, nest="n2")
    for hour in range(1, 11):
        barn.look(hour * 3600, egg=(0.45, 0.55)[hour % 2] if hour % 3 else 0.5)
    assert [second // 3600 for second, _ in barn.kept()] == [0, 8, 9, 10]
    for second in range(50_000, 50_020):
        barn.look(second, bird=0.9 * (second % 2))
    with label_queue.open_label_queue(barn.data) as frames:
        assert frames._execute("SELECT count(*) FROM frames").fetchone() == (7,)


def test_a_damaged_queue_does_not_stop_the_detector(barn, caplog):
    barn.data.mkdir()
    (barn.data / "frames.sqlite").write_text("not a database, " * 100)
    with caplog.at_level(logging.WARNING):
        barn.look(0, egg=0.5)
        barn.look(1, bird=0.9)
    assert caplog.text.count("not being kept") == 1
