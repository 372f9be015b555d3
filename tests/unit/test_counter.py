import pytest

from tests.unit.counter_script import ADA, BEA, HOUR, MINUTE, SITE, Nest, Played, at, in_order, play
from trapnest import topics
from trapnest.coded_text import coded, verbatim
from trapnest.errors import InputError
from trapnest.messages import Heartbeat, LookRequest, NestState
from trapnest.topics import Event
from trapnest_counter import reasons
from trapnest_counter.counter import METHODS, BarnCounter, Counter


def heartbeats(channel, device, times, **fields):
    return [Event(channel, "north", device, Heartbeat(time=at(time), **fields)) for time in times]


def by_time(*streams):
    return sorted((event for stream in streams for event in stream), key=lambda event: event.message.time)


@pytest.mark.parametrize("every", [0.04, 0.2, 20, 300])
def test_debounce_counts_eggs_after_minus_eggs_before_at_any_rate_of_looks(every):
    length = max(20, 4 * every)
    nest = Nest().shows(length, 1, every=every).sits(ADA, length, every=every).shows(length, 2, every=every)
    assert play(nest, method="debounce").eggs == [(ADA, 1)]


def test_debounce_ignores_a_bird_who_stays_under_five_seconds_and_boxes_under_a_half():
    nest = Nest().shows(20, every=0.04).sits(ADA, 4, every=0.04).shows(20, every=0.04)
    nest.shows(20, birds=[0.45], every=0.04).shows(20, every=0.04)
    assert play(nest, method="debounce").visits == []


def test_debounce_holds_its_decision_while_the_count_keeps_changing():
    nest = Nest().shows(20, every=0.04).sits(ADA, 20, every=0.04)
    for _ in range(150):
        nest.shows(0.04, 1, every=0.04).shows(0.04, 2, every=0.04)
    assert play(nest, method="debounce").visits[0].end is None
    assert play(nest.shows(10, 2, every=0.04), method="debounce").eggs == [(ADA, 2)]


@pytest.mark.parametrize("method", METHODS)
def test_a_nest_state_follows_the_sitter_and_the_eggs(method):
    played = play(Nest().shows(10 * MINUTE, 1).sits(ADA, MINUTE).shows(20 * MINUTE, 2).shows(HOUR), method=method)
    states = [(s.occupied, s.tag, s.eggs) for _, s in played.out if isinstance(s, NestState)]
    assert list(dict.fromkeys(states)) == [(False, None, 1), (True, ADA, 1), (False, None, 2), (False, None, 0)]


def test_another_band_at_a_sitters_nest_asks_for_one_look():
    nest = Nest().shows(MINUTE).sits(ADA, 10 * MINUTE).read(BEA, -100).read(BEA, -98)
    requests = [request.time for _, request in play(nest).out if isinstance(request, LookRequest)]
    assert [time for time in requests if time > at(70)] == [at(560)]


def test_a_camera_that_falls_silent_is_a_gap_and_its_nests_are_unknown():
    nest = Nest().shows(10 * MINUTE).blind(HOUR).shows(10 * MINUTE)
    played = Played(by_time(nest.events, heartbeats(topics.CAMERA_HEARTBEAT, "cam", range(0, 80 * MINUTE, 30))))
    (gap,) = played.gaps
    assert (gap.kind, gap.device, gap.start, gap.end) == ("camera", "cam", at(599.75), at(70 * MINUTE))
    states = [(time, state.occupied) for time, state in played.out if isinstance(state, NestState)]
    assert [occupied for _, occupied in states] == [False, None, False]
    assert states[1][0] < at(13 * MINUTE)


def test_a_reader_that_says_it_is_down_is_a_gap_until_it_is_back():
    up = heartbeats(topics.READER_HEARTBEAT, "n1", [0, 30, 100, 130])
    down = heartbeats(topics.READER_HEARTBEAT, "n1", [40, 70], ok=False, detail="No answer")
    (gap,) = Played(by_time(up, down)).gaps
    assert (gap.kind, gap.start, gap.end, gap.reason) == ("reader", at(40), at(100), "No answer")


UNPLUGGED = coded("test.unplugged", "Unit {unit} is unplugged", unit=7)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"detail": UNPLUGGED.text, "detail_coded": UNPLUGGED}, UNPLUGGED),
        ({"detail": "No answer"}, verbatim("No answer")),
        ({"detail": "Long", "detail_coded": verbatim("x" * 100_000).model_dump()}, verbatim("Long")),
        ({}, reasons.DEVICE_DOWN["reader"]),
    ],
    ids=["coded", "English alone", "too large to keep", "no detail"],
)
def test_a_gap_gives_the_heartbeats_own_reason_with_a_code(fields, reason):
    (gap,) = Played(heartbeats(topics.READER_HEARTBEAT, "n1", [0], ok=False, **fields)).gaps
    assert (gap.reason, gap.reason_coded) == (reason.text, reason)


@pytest.mark.parametrize(("method", "code"), [("ledger", "reason.in_sight"), ("debounce", "reason.in_nest")])
def test_a_visits_reasons_come_with_their_codes_and_values(method, code):
    (visit,) = play(Nest().shows(10 * MINUTE, 1).sits(ADA, HOUR).shows(HOUR, 2), method=method).visits
    assert [reason.text for reason in visit.reasons_coded] == visit.reasons
    assert {reason.code: reason.values for reason in visit.reasons_coded}[code] == {"before": 1, "after": 2}


def test_looks_that_were_only_delayed_leave_no_gap():
    looks = Nest().shows(HOUR).events
    played = Played(looks[:25] + heartbeats(topics.READER_HEARTBEAT, "n1", range(360, HOUR, 30)))
    assert len(played.gaps) == 1
    assert played.more(looks[25:]).gaps == []


def test_pictures_half_an_hour_apart_are_not_outages():
    assert play(Nest().shows(12 * HOUR, every=30 * MINUTE)).gaps == []


def test_messages_from_places_that_the_site_lacks_are_named():
    look = in_order(Nest().shows(1))[0]
    counter = Counter(SITE)
    assert counter.handle(look._replace(barn="south")) == counter.handle(look._replace(device="cam9")) == []
    assert counter.unknown_places == ["barn south", "camera north/cam9"]


@pytest.mark.parametrize("method", METHODS)
def test_removing_a_camera_ends_its_open_visit_and_gap(method):
    nest = Nest().shows(MINUTE).sits(ADA, HOUR)
    played = Played(in_order(nest) + heartbeats(topics.CAMERA_HEARTBEAT, "cam", [2 * HOUR], ok=False), method)
    rebuilt = BarnCounter(
        SITE.barns[0].model_copy(update={"cameras": []}), SITE, method, played.counter.barns["north"].save()
    )
    gap, visit = (event.message for event in rebuilt.retire())
    assert (gap.id, gap.end) == (played.gaps[0].id, at(2 * HOUR))
    assert (visit.id, visit.eggs, visit.review) == (played.visits[0].id, None, True)
    assert at(HOUR) < visit.end < at(HOUR + MINUTE)
    assert rebuilt.retire() == []


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match="ledger or debounce"):
        Counter(SITE, "guess")
