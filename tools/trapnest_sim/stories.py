"""Ready-made scripts: the demo's, and a day's laying at any pace."""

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


def _bands(rng: random.Random) -> Iterator[str]:
    flock = rng.randrange(1, 9000)
    return (band(flock, number) for number in count(1))


def _nest_ids(camera: int) -> list[str]:
    return [nest_id(camera, place) for place in range(NESTS_PER_CAMERA)]


def _two_visits(
    rng: random.Random, bands: Iterator[str], start_s: float, eggs: tuple[int, int]
) -> tuple[ScriptedStay, ScriptedStay]:
    first = ScriptedStay(next(bands), start_s, start_s + rng.uniform(20, 35), eggs[0])
    second_s = first.end_s + rng.uniform(12, 14)
    return first, ScriptedStay(next(bands), second_s, second_s + rng.uniform(20, min(35, 90 - second_s)), eggs[1])


def demo_script(seed: int = 0) -> Script:
    """Twelve geese visit six nests in 95 s, under one camera by day and one in infrared. Seven of them lay."""
    rng = random.Random(seed)
    bands = _bands(rng)
    layings = rng.sample([(1, 0), (0, 1), (1, 1), (1, 0), (0, 1), (0, 1)], 6)
    cameras = []
    for number in range(2):
        starts_s = rng.sample((6.0, 11.0, 16.0), NESTS_PER_CAMERA)
        nests = tuple(
            NestScript(nest, rng.randint(0, 2), _two_visits(rng, bands, start_s + 2 * number, layings.pop()))
            for nest, start_s in zip(_nest_ids(number), starts_s, strict=True)
        )
        passer = PasserBy(next(bands), 18.0 + 2 * number, leftward=bool(number))
        cameras.append(CameraScript(f"cam{number + 1}", nests, 2 * seed + number, bool(number), passers_by=(passer,)))
    return Script(tuple(cameras), 95)


def _round(
    rng: random.Random,
    bands: Iterator[str],
    span_s: tuple[float, float],
    stay_s: float,
    gap_s: float,
    changeovers: float,
) -> Iterator[ScriptedStay]:
    """One nest's visits between two collections."""
    start_s = span_s[0] + _CLEAR_S + rng.uniform(0, gap_s)
    while (end_s := start_s + stay_s * rng.uniform(0.7, 1.3)) < span_s[1] - _CLEAR_S:
        yield ScriptedStay(next(bands), start_s, end_s, int(rng.random() < 0.55))
        start_s = end_s + (rng.uniform(1.5, 2.5) if rng.random() < changeovers else gap_s * rng.uniform(0.5, 1.5))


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
    """A script that repeats for ever, with every second camera in infrared.

    Stays and the gaps between them vary around the given lengths, and `changeovers` is the share of gaps that last
    only about two seconds. The last collection ends the script, so that it starts again as it began.
    """
    rng = random.Random(seed)
    bands = _bands(rng)
    round_s = duration_s / collections
    spans_s = [(round_s * number, round_s * (number + 1) - _CLEAR_S * 2) for number in range(collections)]
    scripts = []
    for number in range(cameras):
        nests = []
        for place, nest in enumerate(_nest_ids(number)):
            visits = tuple(stay for span in spans_s for stay in _round(rng, bands, span, stay_s, gap_s, changeovers))
            nests.append(NestScript(nest, 0, visits, tuple(end_s + 5 * place for _, end_s in spans_s)))
        passers = tuple(
            PasserBy(next(bands), rng.uniform(start, end - _CLEAR_S), rng.random() < 0.5) for start, end in spans_s
        )
        look = seed * cameras + number
        scripts.append(CameraScript(f"cam{number + 1}", tuple(nests), look, number % 2 == 1, passers_by=passers))
    return Script(tuple(scripts), duration_s, repeats=True)


def endless_script(seed: int = 0) -> Script:
    """The demo's barn for as long as anyone watches, with the eggs collected every five minutes."""
    return laying_script(seed)
