"""What the counter makes of looks that the camera says cannot be counted."""

import pytest

from tests.unit.counter_script import ADA, BEA, LAYOUT, MINUTE, NESTS, SITE, Nest, Played, at, in_order, play
from trapnest import topics
from trapnest.breeding.observed_time import Outage, observed_shares
from trapnest.messages import NestState, PictureFault, PictureFaults
from trapnest.site import Site
from trapnest.topics import Event
from trapnest_counter.counter import BarnCounter


def spoilt(nest, code, seconds, **shown):
    """Each look comes after the camera's word that it has this fault."""
    earlier = len(nest.events)
    looks = nest.shows(seconds, **shown).events[earlier:]
    del nest.events[earlier:]
    for look in looks:
        if look.channel is topics.DETECTIONS:
            faults = PictureFaults(time=look.message.time, nests={nest.name: PictureFault(code=code)})
            nest.events.append(Event(topics.PICTURE_FAULTS, "north", "cam", faults))
        nest.events.append(look)
    return nest


def shown(counter):
    return {event.device: (event.message.occupied, event.message.eggs) for event in counter.states()}


def test_a_nest_in_the_dark_is_unknown_and_its_neighbour_is_still_counted():
    nest = spoilt(Nest().shows(5 * MINUTE, eggs=2), "dark", 10 * MINUTE)
    played = play(nest, Nest("n2").shows(15 * MINUTE, eggs=1), finish=False)
    assert shown(played.counter.barns["north"]) == {"n1": (None, None), "n2": (False, 1)}
    assert [(gap.nest, gap.fault, gap.start, gap.end) for gap in played.gaps] == [("n1", "dark", at(300), None)]


def test_eggs_that_were_hidden_are_neither_collected_nor_laid_again():
    nest = spoilt(Nest().shows(5 * MINUTE, eggs=2), "covered", 30 * MINUTE)
    played = play(nest.shows(5 * MINUTE, eggs=2).sits(ADA, 40 * MINUTE).shows(5 * MINUTE, eggs=3))
    assert played.eggs == [(ADA, 1)]
    assert [(gap.start, gap.end) for gap in played.gaps] == [(at(300), at(2100))]
    assert not any(isinstance(state, NestState) and state.eggs == 0 for time, state in played.out if time < at(2400))


def test_a_sitter_does_not_leave_because_the_sun_burns_the_picture_out():
    nest = spoilt(Nest().shows(5 * MINUTE).sits(None, 15 * MINUTE), "burnt_out", 15 * MINUTE)
    assert play(nest.sits(None, 15 * MINUTE).shows(5 * MINUTE, eggs=1)).eggs == [(None, 1)]


def test_a_bird_who_fills_the_picture_keeps_her_visit_and_makes_no_gap():
    nest = spoilt(Nest().shows(5 * MINUTE), "covered", 40 * MINUTE, birds=[0.9], band=BEA)
    played = play(nest.shows(5 * MINUTE, eggs=1))
    assert (played.eggs, played.gaps) == ([(BEA, 1)], [])


def test_a_bird_under_a_moved_camera_is_not_counted_since_she_may_be_in_another_nest():
    played = play(spoilt(Nest().shows(5 * MINUTE), "moved", 40 * MINUTE, birds=[0.9]))
    assert (played.eggs, [gap.fault for gap in played.gaps]) == ([], ["moved"])


def test_one_spoilt_picture_in_a_slow_series_is_a_gap_until_the_next():
    nest = spoilt(Nest().shows(30 * MINUTE, every=30 * MINUTE), "dark", 30 * MINUTE, every=30 * MINUTE)
    assert [(gap.start, gap.end) for gap in play(nest.shows(MINUTE)).gaps] == [(at(1800), at(3600))]


def test_a_nests_blind_time_is_taken_from_that_nest_alone():
    half_a_day = Outage("camera", "cam", at(0).timestamp(), at(720 * MINUTE).timestamp(), nest="n1")
    assert observed_shares(SITE.barns[0], [half_a_day], [at(0).date()], SITE.zone) == {at(0).date(): 0.75}


def test_a_wing_across_the_lens_makes_no_gap():
    assert play(spoilt(Nest().shows(MINUTE, eggs=1), "blurred", 2).shows(MINUTE, eggs=1)).gaps == []


@pytest.mark.parametrize("removed", [False, True])
def test_a_gap_outlasts_a_restart_but_not_its_nest(removed):
    played = Played(in_order(spoilt(Nest().shows(MINUTE), "dark", 5 * MINUTE)), finish=False)
    cameras = [{"id": "cam", "nests": NESTS[1:]}]
    site = Site.model_validate(LAYOUT | {"barns": [{"id": "north", "cameras": cameras}]}) if removed else SITE
    restarted = BarnCounter(site.barns[0], site, "ledger", played.counter.barns["north"].save())
    assert [event.message.nest for event in restarted.retire() if event.message.end] == ["n1"] * removed
    assert shown(restarted) == ({} if removed else {"n1": (None, None)})
