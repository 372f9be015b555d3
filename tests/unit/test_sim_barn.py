"""The drawn barn shows what its script says, and labels it truly."""

from datetime import UTC, datetime, timedelta
from itertools import combinations, pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapnest.geometry import NestMap, centre
from trapnest.vision.datasets import read_dataset
from trapnest_sim.drawing import BarnScene
from trapnest_sim.sample_scripts import demo_script, endless_script
from trapnest_sim.script import CameraScript, NestScript, PasserBy, ScriptedStay, band, polygon
from trapnest_sim.stills import write_stills
from trapnest_sim.video import Encoding, write_video

DAWN = datetime(2026, 3, 1, 5, tzinfo=UTC)
SMALL = (480, 320)
ANNA = ScriptedStay(band(1, 1), 5, 25, eggs=1)
BERTA = ScriptedStay(band(1, 2), 26.5, 50)
CHANGEOVER = CameraScript(
    "cam", (NestScript("a"), NestScript("b", 2, (ANNA, BERTA), (58,))), passers_by=(PasserBy(band(1, 3), 10),)
)


def birds_and_eggs(scene, time_s, place=1):
    nest = NestMap({"it": polygon(place)})
    kinds = [label.kind for label in scene.labels(time_s) if nest.nest_of(label.box)]
    return kinds.count("bird"), kinds.count("egg")


def test_a_picture_depends_on_the_script_and_the_time_alone():
    watched = BarnScene(CHANGEOVER, SMALL)
    frames = [watched.frame(time_s) for time_s in (58, 3, 26, 15, 15.04)]
    assert np.array_equal(frames[2], BarnScene(CHANGEOVER, SMALL).frame(26))
    assert not np.array_equal(frames[3][:20], frames[4][:20]), "the sensor's noise moves"


@pytest.mark.parametrize("size", [SMALL, (640, 360)])
def test_a_visit_starts_and_ends_as_the_centre_of_her_box_crosses_the_sill(size):
    scene = BarnScene(CHANGEOVER, size)
    for stay in (ANNA, BERTA):
        moments = (stay.start_s - 0.15, stay.start_s + 0.15, stay.end_s - 0.15, stay.end_s + 0.15)
        assert [birds_and_eggs(scene, moment)[0] for moment in moments] == [0, 1, 1, 0]


def test_her_egg_is_hidden_until_she_leaves_and_shows_briefly_at_a_changeover():
    scene = BarnScene(CHANGEOVER, SMALL)
    counts = [birds_and_eggs(scene, time_s) for time_s in (0, 20, 25.75, 30, 55, 62)]
    assert counts == [(0, 2), (1, 0), (0, 3), (1, 0), (0, 3), (0, 0)]


def test_a_goose_who_walks_past_is_in_no_nest():
    scene = BarnScene(CHANGEOVER, SMALL)
    assert [label.kind for label in scene.labels(14)].count("bird") == 2
    assert not any(birds_and_eggs(scene, time_s, place)[0] for time_s in range(10, 20) for place in (0, 2))


def test_eggs_lie_clear_of_each_other_and_are_where_their_boxes_say():
    scene = BarnScene(CameraScript("cam", (NestScript("a", 9),), infrared=True), SMALL)
    frame = scene.frame(0)
    middles = [np.multiply(centre(label.box), SMALL) for label in scene.labels(0)]
    assert birds_and_eggs(scene, 0, place=0) == (0, 9)
    assert min(np.linalg.norm(a - b) for a, b in combinations(middles, 2)) > 0.06 * SMALL[1]
    assert min(frame[round(y), round(x), 0] for x, y in middles) > np.median(frame) + 40
    assert np.array_equal(frame[..., 0], frame[..., 2]), "infrared has no colour"


@given(st.integers(0, 1000))
def test_the_demo_has_twelve_geese_with_and_without_eggs(seed):
    script = demo_script(seed)
    visits = script.truth(DAWN)
    assert len({visit.tag for visit in visits}) == 12 and {visit.eggs for visit in visits} == {0, 1}
    assert all(20 <= (visit.end - visit.start).total_seconds() <= 35 for visit in visits)
    assert max(visit.end for visit in visits) <= DAWN + timedelta(seconds=script.duration_s - 5)
    nests = [nest for camera in script.cameras for nest in camera.nests]
    assert len(nests) == 6 and all(b.start_s - a.end_s >= 10 for nest in nests for a, b in pairwise(nest.visits))


def test_the_endless_barn_starts_each_lap_empty_and_with_other_geese():
    script = endless_script()
    nest = script.cameras[0].nests[0]
    assert nest.eggs_at(script.duration_s) == nest.eggs == 0 < nest.eggs_at(nest.collections_s[-1] - 1)
    visits = script.truth(DAWN, DAWN + timedelta(seconds=script.duration_s * 1.5))
    assert len({visit.tag for visit in visits}) == len(visits) == 2 * len(script.truth(DAWN))
    last = [visit for visit in visits if visit.nest == nest.id][-1]
    assert script.band(nest, (last.start - DAWN).total_seconds() + 3) == last.tag


@pytest.mark.parametrize(("codec", "name"), [("h264", "h264"), ("h265", "hevc")])
def test_a_video_has_the_keyframes_that_were_asked_for(tmp_path, codec, name):
    write_video(CHANGEOVER, 5, tmp_path / "barn.mp4", Encoding(SMALL, fps=4, codec=codec, keyframe_s=2))
    with av.open(tmp_path / "barn.mp4") as video:
        assert video.streams.video[0].codec.name == name
        frames = list(video.decode(video=0))
    assert [frame.time for frame in frames if frame.key_frame] == [0, 2, 4]
    assert (
        np.abs(frames[18].to_ndarray(format="bgr24") - BarnScene(CHANGEOVER, SMALL).frame(4.5).astype(int)).mean() < 8
    )


def test_stills_are_a_data_set_of_birds_and_eggs(tmp_path):
    write_stills(tmp_path, 10, seed=3)
    pictures = read_dataset(tmp_path).pictures
    assert len(pictures) == 10
    assert {box.label for picture in pictures for box in picture.boxes} == {"bird", "egg"}
