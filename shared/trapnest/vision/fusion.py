"""Makes one list of boxes from several passes over a picture, by weighted box fusion (Solovyev et al., 2021)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trapnest.messages import Box
from trapnest.vision.scoring import overlaps

SAME_THING = 0.35  # the IoU of two passes' boxes; low, since passes disagree on how much of a half-hidden egg to box


class Pass(NamedTuple):
    """What one run of a network found, in fractions of the whole picture."""

    boxes: Sequence[Box]
    weight: Callable[[Box], float]
    """How much its word counts on a thing. This is zero where it could not have seen it."""


def fuse(passes: Sequence[Pass]) -> list[Box]:
    """Each thing gets the weighted mean of its scores in all passes, where a miss scores nothing."""
    things: list[dict[int, Box]] = []
    for number, each in enumerate(passes):
        _add(things, number, [box for box in each.boxes if each.weight(box)])
    fused = (_mean(thing, passes) for thing in things)
    return sorted((box for box in fused if box), key=lambda box: -box.score)


def _add(things: list[dict[int, Box]], number: int, boxes: Sequence[Box]) -> None:
    """Two boxes of one pass are always two things. The surest pairs are made first."""
    known = [_surest(thing) for thing in things]
    paired: set[int] = set()
    if known and boxes:
        agreement = overlaps([box.box for box in boxes], [box.box for box in known])
        pairs = np.argwhere(agreement > SAME_THING).tolist()
        pairs.sort(key=lambda pair: -agreement[*pair] * (boxes[pair[0]].score + known[pair[1]].score))
        for new, old in pairs:
            if new not in paired and number not in things[old] and boxes[new].label == known[old].label:
                things[old][number] = boxes[new]
                paired.add(new)
    things += [{number: box} for new, box in enumerate(boxes) if new not in paired]


def _mean(thing: dict[int, Box], passes: Sequence[Pass]) -> Box | None:
    surest = _surest(thing)
    weights = [each.weight(surest) for each in passes]
    votes = np.array([box.score * weights[number] for number, box in thing.items()])
    if not votes.sum():
        return None
    left, top, right, bottom = (votes @ [box.box for box in thing.values()] / votes.sum()).tolist()
    return Box(label=surest.label, score=min(float(votes.sum()) / sum(weights), 1), box=(left, top, right, bottom))


def _surest(thing: dict[int, Box]) -> Box:
    return max(thing.values(), key=lambda box: box.score)
