from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapnest import tags, topics
from trapnest.errors import redact
from trapnest.geometry import NestMap, contains
from trapnest.labels import kind_of
from trapnest.times import AmbiguousDate, parse_time, time_in_name
from trapnest_cli.proto import documents

ZONE = ZoneInfo("Asia/Shanghai")


def test_proto_has_not_drifted_from_the_messages():
    folder = Path(__file__).parents[2] / "proto"
    written = {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.*")}
    assert written == documents(), "run: python -m trapnest_cli.proto"


@given(st.integers(1, 999), st.integers(0, 2**38 - 1))
def test_a_band_survives_its_code_and_a_readers_padding(country, number):
    tag = tags.from_parts(country, number)
    assert tags.from_code(tags.to_code(tag)) == tags.normalise(tag.zfill(24)) == tags.normalise(str(int(tag))) == tag


def test_a_band_that_a_spreadsheet_rounded_is_refused():
    with pytest.raises(ValueError, match="spreadsheet"):
        tags.normalise("1.56E+14")


@given(st.floats(0.11, 0.89), st.floats(0.11, 0.89))
def test_a_point_between_two_nests_that_share_a_wall_is_in_one(x, y):
    left = [(0.1, 0.1), (0.5, 0.1), (0.5, 0.9), (0.1, 0.9)]
    right = [(0.5, 0.1), (0.9, 0.1), (0.9, 0.9), (0.5, 0.9)]
    assert contains(left, (x, y)) != contains(right, (x, y))
    assert contains(left, (0.5, y)) != contains(right, (0.5, y))
    assert NestMap({"left": left, "right": right}).nest_of((0, y, 0.98, y)) == "left"


def test_a_models_own_words_for_birds_and_eggs_are_understood():
    assert {kind_of(label) for label in ("Goose", "chicken", "brown_hens", "WhiteDuck")} == {"bird"}
    assert {kind_of(label) for label in ("Egg", "goose egg", "鹅蛋")} == {"egg"}
    assert {kind_of(label) for label in ("hand", "kitchen", "eggplant")} == {None}


@pytest.mark.parametrize(
    "text", ["rtsp://admin:p@ss/w#rd@cam/1", "http://cam/snap?user=a&password=w#rd", "redis://:w#rd@host failed"]
)
def test_no_password_survives_redaction(text):
    assert "w#rd" not in redact(text)


@pytest.mark.parametrize("channel", topics.CHANNELS, ids=lambda channel: channel.name)
def test_each_topic_leads_back_to_its_channel(channel):
    assert topics.route(channel.topic("北舍", "n.01"))[0] is channel


@given(st.datetimes(datetime(2002, 1, 1), datetime(2033, 1, 1)))  # noqa: DTZ001
def test_a_time_is_found_however_a_camera_or_a_person_spells_it(moment):
    moment = moment.replace(microsecond=0, tzinfo=ZONE)
    for form in ("IMG_%Y%m%d_%H%M%S", "cam2_%Y-%m-%dT%H-%M-%S_07", "%Y%m%d%H%M%S", "%Y/%m/%d/%H.%M.%S"):
        assert time_in_name(moment.strftime(form), ZONE) == moment
    assert time_in_name(f"snap-{moment.timestamp():.0f}", ZONE) == moment
    for form in ("%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%Y年%m月%d日 %H:%M:%S"):
        assert parse_time(moment.strftime(form), ZONE) == moment
    assert parse_time(moment.astimezone(UTC).isoformat(), ZONE) == moment


def test_a_date_that_could_be_either_way_round_is_not_guessed():
    with pytest.raises(AmbiguousDate):
        parse_time("01/02/2026 05:00", ZONE)
    assert parse_time("01/02/2026 05:00", ZONE, "dmy").month == 2
