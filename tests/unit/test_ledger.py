from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.counter_script import ADA, BEA, CORA, HOUR, MINUTE, SITE, Nest, Played, at, in_order, play
from trapnest import topics
from trapnest.messages import Correction, Tally, Visit
from trapnest.topics import Event
from trapnest_counter.counter import BarnCounter


def empty(eggs=0, name="n1"):
    return Nest(name).shows(10 * MINUTE, eggs)


def in_lay(band=ADA):
    """She has laid three times, and her fourth egg is due now."""
    nest = empty()
    for _ in range(3):
        nest.sits(band, HOUR).shows(2 * HOUR, 1).shows(43 * HOUR)
    return nest


@pytest.mark.parametrize("before", [0, 1, 4])
def test_a_plain_egg_wins_at_once_however_short_the_visit(before):
    nest = empty(before).sits(ADA, 15).shows(30, before + 1).sits(BEA, 40).shows(30, before + 1)
    played = play(nest.sits(CORA, 20).shows(5, before + 2), finish=False)
    assert played.eggs == [(ADA, 1), (BEA, 0), (CORA, 1)]
    assert {visit.basis for visit in played.visits} == {"seen"}
    assert before > 1 or not any(visit.review for visit in played.visits)


def test_entry_and_exit_are_published_within_three_seconds_of_looks():
    played = play(empty().sits(None, 30).shows(5, 1), finish=False)
    revisions = [(time, visit) for time, visit in played.out if isinstance(visit, Visit)]
    assert revisions[0][1].end is None
    assert revisions[0][0] <= at(603)
    assert min(time for time, visit in revisions if visit.eggs == 1) <= at(633)


def test_a_bird_who_still_sits_has_no_end_and_no_count():
    (visit,) = play(empty().sits(ADA, HOUR)).visits
    assert (visit.tag, visit.end, visit.eggs) == (ADA, None, None)


def test_an_egg_uncovered_later_goes_to_the_bird_who_buried_it():
    played = play(empty().sits(ADA, HOUR).shows(HOUR).sits(BEA, 40).shows(HOUR, 1))
    assert played.eggs == [(ADA, 1), (BEA, 0)]
    assert played.visits[0].basis == "seen"


def test_an_egg_never_seen_is_inferred_and_marked_for_review():
    visit = play(in_lay().sits(ADA, HOUR).shows(46 * HOUR).sits(ADA, HOUR).shows(HOUR, 1)).visits[3]
    assert (visit.eggs, visit.basis, visit.review) == (1, "inferred", True)
    assert any("No new egg was seen" in reason for reason in visit.reasons)


def test_a_half_covered_egg_counts_and_a_feather_does_not():
    played = play(in_lay().sits(ADA, HOUR).shows(HOUR, [0.4]).sits(ADA, 30).shows(5 * HOUR, [0.4, 0.4]).shows(HOUR))
    assert played.eggs[3:] == [(ADA, 1), (ADA, 0)]


def test_eggs_that_are_rearranged_hidden_and_shown_again_are_not_new():
    nest = empty(3).sits(ADA, 50).shows(HOUR, 2, moved=0.2).sits(BEA, 50).shows(HOUR, 3, moved=0.1)
    assert play(nest).eggs == [(ADA, 0), (BEA, 0)]


def test_a_second_egg_in_a_day_counts_where_it_is_plainly_seen():
    played = play(in_lay().sits(ADA, HOUR).shows(5 * HOUR, 1).sits(ADA, HOUR).shows(HOUR, 2))
    assert played.eggs[3:] == [(ADA, 1), (ADA, 1)]


def test_a_broody_bird_sits_for_hours_and_lays_nothing():
    nest = in_lay()
    for _ in range(8):
        nest.sits(ADA, 3 * HOUR).shows(7 * HOUR)
    played = play(nest)
    assert played.eggs[3:] == [(ADA, 0)] * 8
    assert any("broody" in reason for reason in played.visits[-1].reasons)


@pytest.mark.parametrize("lapse", [{"birds": [0.3]}, {"band": ADA}, {}], ids=["faint", "band goes on", "eggs return"])
def test_a_sitter_whom_the_detector_loses_makes_one_visit(lapse):
    nest = empty(2).sits(ADA, 20 * MINUTE).shows(5 * MINUTE, **lapse).sits(ADA, 20 * MINUTE).shows(HOUR, 3)
    assert play(nest).eggs == [(ADA, 1)]


def test_a_sitter_lost_until_she_leaves_keeps_her_egg():
    (visit,) = play(empty().sits(ADA, 40 * MINUTE).shows(10 * MINUTE).shows(HOUR, 1)).visits
    assert (visit.tag, visit.eggs) == (ADA, 1)
    assert abs(visit.end - at(HOUR)).total_seconds() < 5


def test_passers_and_lingerers_are_no_visits():
    nest = empty(2).sits(None, 3).shows(HOUR, 2).shows(50, birds=[(0.9, 0.95)]).read(BEA).shows(HOUR, 2)
    played = play(nest)
    assert played.visits == []
    assert [visit.retracted for _, visit in played.out if isinstance(visit, Visit)] == [False, True]


def test_a_bird_stepping_in_as_another_leaves_is_told_by_her_band():
    played = play(empty().sits(ADA, HOUR).sits(BEA, HOUR).shows(HOUR, 2))
    assert played.eggs == [(ADA, 1), (BEA, 1)]
    assert abs(played.visits[1].start - at(70 * MINUTE)).total_seconds() < 3


def test_one_egg_after_a_changeover_goes_to_the_bird_who_is_due():
    nest = in_lay()
    nest.sits(BEA, HOUR).shows(10 * MINUTE, 1).shows(MINUTE).sits(BEA, HOUR).sits(ADA, HOUR)
    nest.shows(HOUR, 1, moved=0.2)
    assert play(nest).eggs[3:] == [(BEA, 1), (BEA, 0), (ADA, 1)]


def test_an_egg_with_three_equal_claimants_is_credited_once_and_marked():
    visits = play(empty().sits(ADA, HOUR).sits(BEA, HOUR).sits(CORA, HOUR).shows(HOUR, 1)).visits
    assert sum(visit.eggs for visit in visits) == 1
    (credited,) = (visit for visit in visits if visit.eggs)
    assert credited.review
    assert len(credited.candidates) == 2


def test_two_birds_in_one_nest_each_have_a_visit():
    nest = empty().sits(ADA, 10 * MINUTE)
    for _ in range(10):
        nest.sits(BEA, 2 * MINUTE, birds=[(0.9, 0.35), (0.9, 0.65)]).sits(ADA, MINUTE, birds=[(0.9, 0.35), (0.9, 0.65)])
    assert play(nest.sits(ADA, 10 * MINUTE).shows(HOUR, 2)).eggs == [(ADA, 1), (BEA, 1)]


def test_collection_from_under_a_sitter_does_not_cost_her_egg():
    nest = empty(2).sits(ADA, HOUR).shows(HOUR, 1, moved=0.2)
    neighbour = Nest("n2").shows(25 * MINUTE, 2).shows(2 * HOUR)
    assert play(nest, neighbour).eggs == [(ADA, 1)]


def test_a_nest_egg_is_credited_to_nobody():
    nest = empty(1).sits(ADA, HOUR).shows(HOUR, 2).shows(HOUR, 1).sits(BEA, MINUTE).shows(HOUR, 1)
    assert play(nest).eggs == [(ADA, 1), (BEA, 0)]


@pytest.mark.parametrize("found", [0, 1])
def test_a_tally_settles_an_egg_that_the_camera_never_saw(found):
    nest = empty().sits(ADA, HOUR).shows(HOUR)
    alone = play(nest).visits[0]
    (visit,) = play(nest.sends(topics.TALLY, Tally(time=at(nest.now), eggs=found)).shows(HOUR)).visits
    assert (visit.eggs, visit.basis) == (found, "inferred" if found else "seen")
    assert visit.confidence > alone.confidence


def test_a_band_read_late_is_hers_and_a_stray_read_is_not():
    nest = empty().sits(None, 30 * MINUTE).read(BEA, -600).sits(ADA, 10 * MINUTE).shows(HOUR, 1)
    (visit,) = play(nest).visits
    assert (visit.tag, visit.eggs, visit.candidates) == (ADA, 1, [BEA])
    assert abs(visit.start - at(600)).total_seconds() < 1


def test_an_egg_with_no_band_read_is_marked_with_the_bird_who_was_due():
    visit = play(in_lay().sits(None, HOUR).shows(HOUR, 1)).visits[-1]
    assert (visit.tag, visit.eggs, visit.review, visit.candidates) == (None, 1, True, [ADA])


def test_a_site_with_no_readers_counts_eggs_without_asking_for_review():
    (visit,) = play(empty().sits(None, HOUR).shows(HOUR, 1)).visits
    assert (visit.tag, visit.eggs, visit.review) == (None, 1, False)


def test_a_band_at_two_nests_belongs_where_it_was_read_most():
    one, two = empty().sits(ADA, HOUR).shows(HOUR, 1), empty(name="n2").shows(MINUTE)
    two.sits(None, 20 * MINUTE).sits(ADA, MINUTE).sits(None, 20 * MINUTE).shows(HOUR, 1)
    assert play(one, two).eggs == [(ADA, 1), (None, 1)]


def test_a_visit_during_a_camera_outage_is_known_from_her_band():
    (visit,) = play(empty().blind(HOUR).blind(HOUR, ADA).blind(10 * MINUTE).shows(HOUR, 1)).visits
    assert (visit.tag, visit.eggs) == (ADA, 1)


def test_a_count_that_was_not_observed_is_unknown_and_not_zero():
    assert play(empty().blind(HOUR).blind(30, ADA).blind(HOUR).blind(30, BEA)).eggs == [(ADA, None), (BEA, None)]


@pytest.mark.parametrize("every", [2 * MINUTE, 30 * MINUTE])
def test_pictures_far_apart_lose_no_egg(every):
    nest = Nest().shows(3 * every, 1, every=every).sits(None, every, every=every).shows(3 * every, 2, every=every)
    nest.shows(3 * every, 3, every=every).shows(every, 2, every=every).shows(every, 3, every=every)
    sat, unseen = play(nest).visits
    assert (sat.eggs, unseen.eggs, unseen.review) == (1, 1, True)


def test_an_egg_that_some_pictures_miss_is_not_laid_again_and_again():
    nest = Nest()
    for _ in range(12):
        nest.shows(25 * MINUTE, 1, every=5 * MINUTE).shows(5 * MINUTE, 0, every=5 * MINUTE)
    assert play(nest).visits == []


def test_twenty_five_looks_a_second_give_the_same_visit():
    nest = Nest().shows(20, every=0.04).sits(ADA, 30, every=0.04).shows(20, 1, every=0.04)
    (visit,) = play(nest).visits
    assert (visit.tag, visit.eggs) == (ADA, 1)
    assert abs(visit.start - at(20)).total_seconds() < 0.1


def correction(visit, seconds, **fields):
    message = Correction(time=at(seconds), visit=visit.id, by="Worker", **fields)
    return Event(topics.CORRECTION, "north", "n1", message)


def test_a_correction_outranks_later_evidence_until_it_is_undone():
    nest = empty().sits(ADA, HOUR).shows(HOUR)
    played = play(nest, finish=False)
    already_played = len(nest.events)
    played.more([correction(played.visits[0], 3 * HOUR, tag=CORA, eggs=0)])
    nest.events = nest.sits(BEA, 40).shows(HOUR, 1).events[already_played:]
    played.more(in_order(nest))
    assert played.eggs == [(CORA, 0), (BEA, 1)]
    assert played.visits[0].basis == "confirmed"
    played.more([correction(played.visits[0], 4 * HOUR, tag=CORA, eggs=0, undone=True)])
    assert played.eggs == [(ADA, 1), (BEA, 0)]


def test_a_visit_keeps_its_id_when_late_looks_move_its_start():
    events = in_order(empty().sits(ADA, 40).shows(MINUTE, 1))
    late = [event for event in events if at(590) < event.message.time < at(603)]
    played = Played([event for event in events if event not in late], finish=False)
    (first,) = played.visits
    (second,) = played.more(late).visits
    assert (second.id, second.eggs) == (first.id, 1)
    assert second.revision > first.revision
    assert abs(second.start - at(600)).total_seconds() < 1 < abs(first.start - at(600)).total_seconds()


def test_one_look_from_a_wrong_clock_does_not_stall_the_nest():
    events = in_order(empty().shows(HOUR).sits(ADA, HOUR).shows(HOUR, 1))
    wrong = events[25]._replace(message=events[25].message.model_copy(update={"time": at(9000 * HOUR)}))
    played = Played([*events[:25], wrong, *events[25:]])
    assert (played.eggs, played.gaps) == ([(ADA, 1)], [])


@settings(max_examples=25)
@given(st.integers(), st.floats(0, 15))
def test_late_repeated_and_reordered_messages_give_the_same_visits(seed, delay_s):
    random = Random(seed)
    events = in_order(empty().sits(ADA, 900).shows(3, 1).sits(BEA, 30).shows(99, 1).sits(CORA, 600).shows(99, 2))

    def arrival(event):
        return event.message.time.timestamp() + random.random() + delay_s * (event.channel is topics.DETECTIONS)

    shuffled = Played(sorted(events + random.sample(events, 40), key=arrival)).visits
    for visit, plain in zip(shuffled, Played(events).visits, strict=True):
        assert (visit.tag, visit.eggs) == (plain.tag, plain.eggs)
        assert max(abs(visit.start - plain.start), abs(visit.end - plain.end)).total_seconds() < 1


SCENES = st.fixed_dictionaries(
    {
        "seconds": st.sampled_from([0.5, 3, 30, 400, 5000]),
        "eggs": st.lists(st.sampled_from([0.25, 0.55, 0.9]), max_size=7),
        "birds": st.lists(st.tuples(st.sampled_from([0.3, 0.9]), st.sampled_from([0.3, 0.6, 0.95])), max_size=2),
        "band": st.sampled_from([None, None, ADA, BEA]),
        "moved": st.sampled_from([0, 0.2]),
    }
)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0, 200, 20000]), SCENES), min_size=4, max_size=25),
    st.floats(0, 1),
)
def test_whatever_is_seen_revisions_rise_and_a_restart_changes_nothing(scenes, share):
    nests = Nest("n1"), Nest("n2")
    for second, blind_s, scene in scenes:
        nests[second].blind(blind_s).shows(**scene | {"band": scene["band"] if scene["seconds"] < 999 else None})
    events = in_order(*nests)
    steady, restarted = (BarnCounter(SITE.barns[0], SITE, "ledger") for _ in range(2))
    revisions = {}
    for number, event in enumerate(events):
        if number == int(share * len(events)):
            restarted = BarnCounter(SITE.barns[0], SITE, "ledger", restarted.save())
        results = steady.handle(event)
        assert results == restarted.handle(event)
        for visit in (result.message for result in results if result.channel is topics.VISIT):
            assert visit.revision > revisions.get(visit.id, 0)
            assert visit.end is None or visit.end >= visit.start
            revisions[visit.id] = visit.revision
    assert steady.finish() == restarted.finish()


def test_the_eggs_seen_for_a_moment_between_two_geese_tell_which_of_them_laid():
    rim = [(0.9, 0.85)]
    nest = empty().sits(ADA, 5 * MINUTE).shows(0.5, birds=rim).shows(1, 1).shows(0.5, birds=rim).sits(BEA, HOUR)
    assert play(nest.shows(HOUR, 1)).eggs == [(ADA, 1), (BEA, 0)]


def test_an_egg_laid_just_where_the_collected_one_lay_is_a_new_egg():
    nest = empty().sits(ADA, 5 * MINUTE).shows(5 * MINUTE, 1).shows(5 * MINUTE)
    nest.shows(1, birds=[(0.9, 0.85)]).sits(BEA, 5 * MINUTE).shows(5 * MINUTE, 1)
    assert play(nest).eggs == [(ADA, 1), (BEA, 1)]
