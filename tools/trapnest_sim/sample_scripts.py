"""Makes ready-made scripts from a seed: the demo's, and a day's laying at any pace."""

import random
from collections.abc import Iterator
from itertools import count

from trapnest_sim.script import (
    NESTS_PER_CAMERA,
    CameraScript,
    NestScript,
    PasserBy,
    Script,
    ScriptedStay,
    band,
    nest_id,
)

_CLEAR_S = 12  # a nest lies empty this long at a script's start and end, and around a collection
_COLLECTING_NEST_S = 5  # for the collector to go from one nest to the next
_LAYING_CHANCE = 0.55  # of each visit

_DEMO_S = 95
_DEMO_LAST_EXIT_S = 90  # which leaves time to count the last egg
_DEMO_STAY_S = (20, 35)
_DEMO_FIRST_ENTRIES_S = (6.0, 11.0, 16.0)  # at the nests of one camera, so that geese do not meet in the aisle
_DEMO_CAMERA_LAG_S = 2  # each camera's events follow those of the one before by this much
_DEMO_PASSER_S = 18.0
_DEMO_EGGS = [(1, 0), (0, 1), (1, 1), (1, 0), (0, 1), (0, 1)]  # of the two visits to each nest


def demo_script(seed: int = 0) -> Script:
    """Returns a script in which twelve geese visit six nests in 95 s, and seven lay. One camera is in infrared."""
    rng = random.Random(seed)
    bands = _bands(rng)
    eggs_by_nest = rng.sample(_DEMO_EGGS, len(_DEMO_EGGS))
    cameras = []
    for number in range(2):
        lag_s = _DEMO_CAMERA_LAG_S * number
        is_second = number == 1
        nests = []
        for place, start_s in enumerate(rng.sample(_DEMO_FIRST_ENTRIES_S, NESTS_PER_CAMERA)):
            eggs_at_start = rng.randint(0, 2)
            visits = _two_visits(rng, bands, start_s + lag_s, eggs_by_nest.pop())
            nests.append(NestScript(nest_id(number, place), eggs_at_start, visits))
        passer = PasserBy(next(bands), _DEMO_PASSER_S + lag_s, leftward=is_second)
        camera_seed = 2 * seed + number
        cameras.append(CameraScript(f"cam{number + 1}", tuple(nests), camera_seed, is_second, passers_by=(passer,)))
    return Script(tuple(cameras), _DEMO_S)


def laying_script(
    seed: int = 0,
    *,
    cameras: int = 2,
    duration_s: float = 1800,
    stay_s: float = 35,
    gap_s: float = 25,
    changeovers: float = 0,
    collections: int = 6,
) -> Script:
    """Returns a script that repeats for ever, with every second camera in infrared.

    Stays and the gaps between them vary around the given lengths, and `changeovers` is the share of gaps that last
    only about two seconds. The last collection ends the script, so that it starts again as it began.
    """
    rng = random.Random(seed)
    bands = _bands(rng)
    period_s = duration_s / collections
    spans_s = [(period_s * number, period_s * (number + 1) - _CLEAR_S * 2) for number in range(collections)]
    camera_scripts = []
    for number in range(cameras):
        nests = []
        for place in range(NESTS_PER_CAMERA):
            visits: list[ScriptedStay] = []
            for span_s in spans_s:
                visits += _visits_between_collections(rng, bands, span_s, stay_s, gap_s, changeovers)
            collections_s = tuple(end_s + _COLLECTING_NEST_S * place for _, end_s in spans_s)
            nests.append(NestScript(nest_id(number, place), 0, tuple(visits), collections_s))
        camera = CameraScript(
            f"cam{number + 1}",
            tuple(nests),
            seed=seed * cameras + number,
            infrared=number % 2 == 1,
            passers_by=tuple(_passer_by(rng, bands, span_s) for span_s in spans_s),
        )
        camera_scripts.append(camera)
    return Script(tuple(camera_scripts), duration_s, repeats=True)


def endless_script(seed: int = 0) -> Script:
    """Returns the script that the demo plays for as long as anyone watches, with a collection every five minutes."""
    return laying_script(seed)


def _bands(rng: random.Random) -> Iterator[str]:
    flock = rng.randrange(1, 9000)  # higher numbers are kept for birds that no script has
    return (band(flock, number) for number in count(1))


def _two_visits(
    rng: random.Random, bands: Iterator[str], start_s: float, eggs: tuple[int, int]
) -> tuple[ScriptedStay, ScriptedStay]:
    shortest_s, longest_s = _DEMO_STAY_S
    first = ScriptedStay(next(bands), start_s, start_s + rng.uniform(shortest_s, longest_s), eggs[0])
    second_start_s = first.end_s + rng.uniform(12, 14)
    second_length_s = rng.uniform(shortest_s, min(longest_s, _DEMO_LAST_EXIT_S - second_start_s))
    second = ScriptedStay(next(bands), second_start_s, second_start_s + second_length_s, eggs[1])
    return first, second


def _visits_between_collections(
    rng: random.Random,
    bands: Iterator[str],
    span_s: tuple[float, float],
    stay_s: float,
    gap_s: float,
    changeovers: float,
) -> Iterator[ScriptedStay]:
    first_s, last_s = span_s
    start_s = first_s + _CLEAR_S + rng.uniform(0, gap_s)
    while True:
        end_s = start_s + stay_s * rng.uniform(0.7, 1.3)
        if end_s >= last_s - _CLEAR_S:
            return
        lays = rng.random() < _LAYING_CHANCE
        yield ScriptedStay(next(bands), start_s, end_s, eggs=int(lays))
        is_changeover = rng.random() < changeovers
        empty_s = rng.uniform(1.5, 2.5) if is_changeover else gap_s * rng.uniform(0.5, 1.5)
        start_s = end_s + empty_s


def _passer_by(rng: random.Random, bands: Iterator[str], span_s: tuple[float, float]) -> PasserBy:
    first_s, last_s = span_s
    return PasserBy(next(bands), rng.uniform(first_s, last_s - _CLEAR_S), leftward=rng.random() < 0.5)
