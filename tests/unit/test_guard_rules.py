"""The guard's rules, with no servers. Times are seconds after noon on the farm."""

from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.field import CROW, GOOSE, field, look, write_field
from trapnest import topics
from trapnest.errors import InputError
from trapnest.messages import Box, Heartbeat
from trapnest.site import Site, load_site
from trapnest.site.writing import document_of, site_text
from trapnest.site.zones import within_hours
from trapnest.topics import Event
from trapnest.zone_messages import Coverage, DeterrentTest, Sighting, ZoneDetections
from trapnest_guard.guard import FRESH_S, BarnGuard
from trapnest_guard.mqtt_outlet import parse_switch_state

NOON_S = datetime(2026, 3, 1, 12, tzinfo=ZoneInfo("Asia/Shanghai")).timestamp()
HOUR_S = 3600


def at(second):
    return datetime.fromtimestamp(NOON_S + second, UTC)


class GuardRig:
    """A guard of one field, which keeps the pulses that it commands and the latest revision of each record."""

    def __init__(self, zone=(), horn=(), **more):
        self.site = Site.model_validate(field(zone, horn, **more))
        self.guard = BarnGuard(self.site.barns[0], self.site.zone, NOON_S)
        self.commands = []
        self.records = {}
        self.ready = {"horn"}

    def restart(self, second, *, emptied=False):
        self.guard = BarnGuard(
            self.site.barns[0], self.site.zone, NOON_S + second, None if emptied else self.guard.save()
        )

    def receive(self, event, second):
        self.commands += self.guard.handle(event, NOON_S + second, self.ready)
        self.wait(second)

    def wait(self, second):
        self.guard.pass_time(NOON_S + second)
        for event in self.guard.take_records():
            record = topics.decode(event.topic, event.payload).message
            if record.id not in self.records or record.revision > self.records[record.id].revision:
                self.records[record.id] = record

    def show(self, seconds, *boxes, late_s=0):
        for second in seconds:
            self.receive(look(NOON_S + second, *boxes), second + late_s)
        return self

    def state(self, second):
        return self.guard.zone_states(NOON_S + second)[0]

    @property
    def fired(self):
        return [round(command.time_s - NOON_S, 3) for command in self.commands]

    @property
    def sightings(self):
        return [record for record in self.records.values() if isinstance(record, Sighting)]

    @property
    def coverage(self):
        return [(each.start, each.end) for each in self.records.values() if isinstance(each, Coverage)]


def test_a_goose_is_fired_at_on_the_third_look_and_recorded_as_having_left():
    rig = GuardRig().show([0]).show([1, 2, 3, 4], GOOSE).show(range(5, 25))
    (sighting,) = rig.sightings
    assert rig.fired == [3]
    assert (sighting.start, sighting.last_seen, sighting.end, sighting.left) == (at(1), at(4), at(5), True)
    assert [(firing.deterrent, firing.time) for firing in sighting.firings] == [("horn", at(3))]


def test_a_goose_that_the_model_misses_now_and_then_is_one_sighting():
    rig = GuardRig()
    for second in range(60):
        boxes = [] if second % 3 == 1 else [GOOSE]
        rig.show([second], *boxes)
    assert (rig.fired, len(rig.sightings)) == ([3], 1)


@pytest.mark.parametrize(
    "boxes",
    [
        [CROW],
        [CROW.model_copy(update={"label": "bird"})],
        [CROW.model_copy(update={"label": "goose egg"})],
        [GOOSE.model_copy(update={"score": 0.49})],
        [GOOSE.model_copy(update={"score": 0.8}), CROW.model_copy(update={"box": (0.41, 0.42, 0.5, 0.6)})],
        [GOOSE.model_copy(update={"box": (0.8, 0.8, 0.9, 0.9)})],
    ],
)
def test_other_birds_and_geese_outside_the_zone_set_nothing_off(boxes):
    rig = GuardRig({"polygon": [[0, 0], [0.7, 0], [0.7, 0.7], [0, 0.7]]}).show(range(60), *boxes)
    assert (rig.fired, rig.sightings) == ([], [])


def test_a_goose_beside_a_crow_is_still_a_goose():
    rig = GuardRig().show(range(3), GOOSE, Box(label="other_bird", score=0.99, box=(0.1, 0.1, 0.2, 0.2)))
    assert (rig.fired, rig.state(3).others) == ([2], ["other_bird"])


def test_a_crow_who_is_taken_for_a_goose_three_times_running_is_still_a_crow():
    rig = GuardRig().show(range(5), CROW).show([5, 6, 7], GOOSE).show(range(8, 12), CROW).show([12, 13, 14, 15], GOOSE)
    assert (rig.fired, rig.sightings) == ([], [])


def test_a_look_at_nests_alone_is_no_look_at_the_zone():
    rig = GuardRig()
    for second in range(6):
        rig.receive(look(NOON_S + second, GOOSE, nests=["n01"] if second < 3 else ["wheat"]), second)
    assert rig.fired == [5]


def test_a_goose_who_stays_is_fired_at_after_each_cool_down_until_the_days_limit_even_across_restarts():
    rig = GuardRig(horn={"pulse_s": 2, "cooldown_s": 20, "daily_limit": 3}).show(range(10), GOOSE)
    rig.restart(10)
    rig.show(range(10, 100), GOOSE)
    rig.restart(100)
    rig.show(range(100, 200), GOOSE)
    assert (rig.fired, len(rig.sightings)) == ([2, 24, 46], 1)
    rig.show(range(12 * HOUR_S - 5, 12 * HOUR_S + 1), GOOSE)
    assert rig.fired[3:] == [12 * HOUR_S]


def test_two_zones_share_their_deterrents_cool_down():
    document = field()
    document["barns"][0]["cameras"][0]["zones"].append({"id": "oats", "species": "goose", "deterrents": "horn"})
    rig = GuardRig()
    rig.site = Site.model_validate(document)
    rig.restart(0)
    assert rig.show(range(9), GOOSE).fired == [2]
    assert [(each.zone, each.withheld) for each in rig.sightings] == [("wheat", None), ("oats", "cooling_down")]


def test_in_quiet_hours_a_goose_is_recorded_and_no_pulse_runs_into_them():
    rig = GuardRig(horn={"quiet_hours": "21:00-06:00", "pulse_s": 10})
    rig.show(range(9 * HOUR_S - 8, 9 * HOUR_S), GOOSE).show(range(18 * HOUR_S - 5, 18 * HOUR_S + 1), GOOSE)
    assert (rig.fired, rig.sightings[0].withheld) == ([18 * HOUR_S], "quiet_hours")


def test_outside_its_hours_a_zone_is_not_watched():
    rig = GuardRig({"hours": "22:00-12:00"}).show(range(60), GOOSE)
    assert (rig.records, rig.fired, rig.state(60).state) == ({}, [], "resting")


def test_a_backlog_is_recorded_and_does_not_count_towards_firing():
    rig = GuardRig()
    for second in range(30):
        rig.receive(look(NOON_S + second, GOOSE), 41)
    rig.show([41, 42], GOOSE)
    assert (rig.fired, rig.sightings[0].withheld) == ([], "late")
    assert rig.show([43], GOOSE).fired == [43]


@pytest.mark.parametrize("emptied", [False, True])
def test_looks_that_are_played_again_just_after_a_restart_fire_nothing(emptied):
    rig = GuardRig(horn={"cooldown_s": 1, "pulse_s": 1}).show(range(3), GOOSE)
    rig.restart(5, emptied=emptied)
    rig.show(range(3), GOOSE, late_s=6)
    assert (rig.fired, len(rig.sightings)) == ([2], 1)


def test_looks_from_the_future_fire_nothing_and_do_not_shut_out_the_present():
    rig = GuardRig().show(range(600, 660), GOOSE, late_s=-600)
    assert (rig.records, rig.state(60).cause) == ({}, "ahead")
    assert rig.show([61, 62, 63], GOOSE).fired == [63]


def test_the_guard_works_on_after_its_clock_is_set_back():
    rig = GuardRig().show(range(1000, 1003), GOOSE).show(range(-500, -495), GOOSE)
    assert rig.fired == [1002, -497]


@pytest.mark.parametrize("blindness", ["heartbeat", "silence", "gap", "model", "removed"])
def test_whether_she_left_is_unknown_where_the_zone_was_lost_sight_of(blindness):
    rig = GuardRig().show(range(5), GOOSE).show([5, 6])
    if blindness == "heartbeat":
        rig.receive(Event(topics.CAMERA_HEARTBEAT, "field", "mast", Heartbeat(time=at(7), ok=False)), 8)
    elif blindness == "model":
        rig.receive(Event(topics.ZONE_DETECTIONS, "field", "wheat", ZoneDetections(time=at(7), boxes=[], fault="?")), 7)
    elif blindness == "removed":
        rig.site = Site.model_validate(field({"id": "oats"}))
        rig.restart(7)
    elif blindness == "silence":
        rig.wait(60)
    first = {"gap": 40, "silence": 61}.get(blindness, 9)
    (sighting,) = rig.show(range(first, first + 30)).sightings
    assert (sighting.left, sighting.end) == (None, at(6))


def test_a_goose_who_has_only_grown_faint_has_not_left():
    rig = GuardRig().show(range(3), GOOSE).show(range(3, 60), GOOSE.model_copy(update={"score": 0.4}))
    assert rig.sightings[0].left is False


def test_a_deterrent_that_does_not_answer_spends_nothing_and_one_that_misfires_is_not_credited():
    rig = GuardRig()
    rig.ready = set()
    assert rig.show(range(5), GOOSE).sightings[0].withheld == "failed"
    rig.ready = {"horn"}
    rig.guard.record_misfire(*rig.show([5], GOOSE).commands)
    rig.wait(6)
    assert (rig.fired, rig.sightings[0].firings, rig.sightings[0].withheld) == ([5], [], "failed")


def test_a_test_pulse_is_given_once_and_only_while_it_is_fresh():
    rig = GuardRig(horn={"quiet_hours": "0-24", "daily_limit": 0})
    for sent, arrived in ((-1, 0), (5, 5), (5, 6), (10, 30), (90, 31)):
        rig.receive(Event(topics.DETERRENT_TEST, "field", "horn", DeterrentTest(time=at(sent))), arrived)
    assert rig.fired == [5]


def test_watched_time_is_cut_at_the_farms_hours_and_leaves_out_blind_time():
    rig = GuardRig(timezone="Asia/Kolkata").show([*range(1700, 1901, 20), *range(2000, 2101, 20)])
    rig.wait(3000)
    assert rig.coverage == [(at(1700), at(1800)), (at(1800), at(1900)), (at(2000), at(2100))]


SCENES = st.lists(
    st.tuples(st.sampled_from([0.05, 0.5, 2, 20, 50]), st.sampled_from([(), (GOOSE,), (GOOSE,), (CROW,)])), max_size=80
)


def timed(scenes):
    second = 0
    for pause_s, boxes in scenes:
        yield (second := second + pause_s), boxes


@given(SCENES, st.randoms())
def test_repeats_of_earlier_messages_change_nothing(scenes, chance):
    once = GuardRig(horn={"cooldown_s": 5})
    often = GuardRig(horn={"cooldown_s": 5})
    sent = []
    for second, boxes in timed(scenes):
        once.show([second], *boxes)
        sent.append(look(NOON_S + second, *boxes))
        for event in (sent[-1], *chance.choices(sent, k=3)):
            often.receive(event, second)
    assert (often.fired, often.records) == (once.fired, once.records)


@given(SCENES, st.floats(FRESH_S + 0.01, 1e7))
def test_a_backlog_gives_the_sightings_that_live_gave_and_no_pulse(scenes, late_s):
    live = GuardRig()
    late = GuardRig()
    for second, boxes in timed(scenes):
        live.show([second], *boxes)
        late.show([second], *boxes, late_s=late_s)
    stays = [[(each.id, each.start, each.end, each.left) for each in rig.sightings] for rig in (live, late)]
    assert (late.fired, stays[1]) == ([], stays[0])


@given(SCENES, st.sets(st.integers(0, 80)))
def test_no_restart_breaks_the_cool_down_or_the_limit(scenes, restarts):
    rig = GuardRig({"looks": 2}, {"cooldown_s": 5, "daily_limit": 4})
    for number, (second, boxes) in enumerate(timed(scenes)):
        if number in restarts:
            rig.restart(second)
        rig.show([second], *boxes)
    assert len(rig.fired) <= 4
    assert all(later - earlier > 7.99 for earlier, later in pairwise(rig.fired))
    assert rig.fired == [
        round(firing.time.timestamp() - NOON_S, 3) for sighting in rig.sightings for firing in sighting.firings
    ]


@given(*[st.integers(0, 1439)] * 3)
def test_a_minute_lies_in_a_span_or_else_in_the_rest_of_the_day(start, end, minute):
    one, other = ("{}:{:02}".format(*divmod(each, 60)) for each in (start, end))
    local = at(0).replace(hour=minute // 60, minute=minute % 60)
    assert start == end or within_hours([f"{one}-{other}"], local) != within_hours([f"{other}-{one}"], local)


@pytest.mark.parametrize("hours", ["21:00-6:30", "21–06:30", "9 PM to 6:30am", "21h ~ 6.30", "21：00-06：30:00"])
def test_hours_may_be_typed_as_people_type_them(tmp_path, hours):
    site = load_site(write_field(tmp_path, {"hours": hours, "species": "Canada Goose, crow"}))
    (zone,) = site.barns[0].zones
    assert (zone.hours, zone.wants("canada_goose"), zone.wants("goose")) == (["21:00-06:30"], True, False)
    (tmp_path / "site.yaml").write_text(site_text(document_of(site)))
    assert load_site(tmp_path / "site.yaml") == site


@pytest.mark.parametrize(
    ("zone", "horn", "words"),
    [
        ({"hours": "dawn"}, {}, "not a span of hours"),
        ({"hours": "5-8pm"}, {}, "not a span of hours"),
        ({"hours": "06:00-06:00"}, {}, "not a span of hours"),
        ({"species": []}, {}, "species"),
        ({"model": "birds.pt"}, {}, "name an .onnx file"),
        ({"polygon": [[0, 0], [640, 0], [640, 480]]}, {}, "fractions"),
        ({"deterrents": ["siren"]}, {}, "fires 'siren'"),
        ({}, {"modbus": {"line": "row1", "coil": 0}}, "on line 'row1'"),
        ({}, {"modbus": None}, "give either"),
        ({}, {"cool_down_s": 5}, "Did you mean 'cooldown_s'"),
        ({}, {"mqtt": {"topic": "horn/#"}}, "one topic"),
        ({}, {"mqtt": {"topic": "horn", "on_payload": "ON"}}, "different off_payload"),
    ],
)
def test_a_bad_zone_or_deterrent_is_refused_with_its_line(tmp_path, zone, horn, words):
    with pytest.raises(InputError, match=rf"line \d+: .*{words}"):
        load_site(write_field(tmp_path, zone, horn))


def test_relays_keep_an_rs485_line_and_a_coil_to_themselves():
    document = field(port="/dev/ttyUSB0")
    (barn,) = document["barns"]
    assert Site.model_validate(document).barns[0].polled_lines == []
    barn["nests_without_camera"] = [{"id": "n01", "reader": {"line": "relays", "unit": 2, "profile": "jy-l860"}}]
    with pytest.raises(ValueError, match="one master"):
        Site.model_validate(document)
    barn["lines"][0]["port"] = "tcp://gateway"
    assert len(Site.model_validate(document).barns[0].polled_lines) == 1
    barn["deterrents"].append(barn["deterrents"][0] | {"id": "siren"})
    with pytest.raises(ValueError, match="both 'coil 2 of unit 1"):
        Site.model_validate(document)


def test_a_devices_report_of_its_state_is_read_in_its_usual_forms():
    payloads = [b"ON", b"0", b'{"state": "OFF"}', b'{"POWER":"ON"}', b'{"on": true}', b"Offline", b"\xff", b"[" * 9999]
    assert [*map(parse_switch_state, payloads)] == [True, False, False, True, True, None, None, None]
