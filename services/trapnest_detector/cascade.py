"""Decides which of a nest's looks get the strong network, and lets its answer stand until the picture changes.

The quick network sees every look, and times a bird's coming and going. The strong one counts a nest that has changed
and then settled. In later looks its boxes stand wherever the pixels under them are as they were, and the quick network
speaks only for the rest. These are pure rules: their time is that of the looks.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from trapnest.geometry import CROP_MARGIN, Rect, centre, overlap
from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest_detector.differences import Changes, Grid, changes, grid_of, under
from trapnest_detector.token_bucket import Need, TokenBucket

LEAST_CELLS = 3  # fewer changed cells are noise
CHANGED_SHARE = 0.25  # of a box's cells
GONE_EGG_SHARE = 0.1
SAME_THING = 0.3  # the IoU of a quick box with a strong one
PLAIN_BIRD = 0.8  # the quick network's score; below it, a sitter is in doubt
SETTLED_AFTER_S = 2.0  # the camera looks more often than this while anything moves
MOTIONLESS_S = 20.0  # a real sitter seldom keeps still for this long, and a sack always does
STALE_AFTER_S = 7200.0  # a count is renewed in case a change was too faint to notice
STILL_STALE_AFTER_S = 90.0  # the same for still pictures, between which a bird can come, lay and go
BUCKET_COUNTS, REFILL_S = 6, 600.0  # for each nest; a visit takes one or two counts

_INSET = CROP_MARGIN / (1 + 2 * CROP_MARGIN)
_NEST: Rect = (_INSET, _INSET, 1 - _INSET, 1 - _INSET)


class QuickLook(NamedTuple):
    """A look at one nest, with what the quick network found in its crop."""

    time_s: float
    grid: Grid
    boxes: Sequence[Box]

    @staticmethod
    def of(time_s: float, image: Image, boxes: Sequence[Box]) -> "QuickLook":
        return QuickLook(time_s, grid_of(image), boxes)


class CascadeAnswer(NamedTuple):
    boxes: list[Box]
    """In fractions of the crop."""
    is_counted: bool
    """Whether the nest is just as the strong network saw it."""


class NestCascade:
    def __init__(self) -> None:
        self._count: QuickLook | None = None
        self._previous: QuickLook | None = None
        self._had_bird = False
        self._visited = False
        """Whether a bird has been here since the eggs were last counted."""
        self._bucket = TokenBucket(BUCKET_COUNTS, REFILL_S)

    def need(self, look: QuickLook, *, is_still_picture: bool = False) -> Need:
        """A still picture, unlike a frame of a video, is counted whenever it shows anything new."""
        if self._count is None or self._previous is None:
            return Need.CERTAIN if is_still_picture else Need.ROUTINE
        boxes, is_counted = self._combined(look)
        if is_still_picture and (not is_counted or abs(look.time_s - self._count.time_s) >= STILL_STALE_AFTER_S):
            return Need.CERTAIN
        if is_counted:
            need = Need.ROUTINE if abs(look.time_s - self._count.time_s) >= STALE_AFTER_S else Need.NONE
        else:
            need = self._need_after_a_change(look, self._previous, boxes)
        return need if self._bucket.allows(need, look.time_s) else Need.NONE

    def answer(self, look: QuickLook, counted: Sequence[Box] | None) -> CascadeAnswer:
        """`counted` is what the strong network found in this look, if it was run."""
        if counted is None:
            answer = self._combined(look)
        else:
            self._bucket.spend(look.time_s)
            self._count = look._replace(boxes=counted)
            answer = CascadeAnswer(list(counted), True)
        self._previous = look
        self._had_bird = _best_bird(answer.boxes) >= CONFIDENT_SCORE
        self._visited = _sitter_score(answer.boxes) >= CONFIDENT_SCORE or (self._visited and not answer.is_counted)
        return answer

    def _need_after_a_change(self, look: QuickLook, previous: QuickLook, boxes: list[Box]) -> Need:
        gap_s = abs(look.time_s - previous.time_s)
        is_still = not _shows_a_change(changes(previous.grid, look.grid))
        is_settled = is_still or gap_s >= SETTLED_AFTER_S
        if (sitter := _sitter_score(boxes)) >= CONFIDENT_SCORE:
            is_motionless = is_still and gap_s >= MOTIONLESS_S and not self._is_confirmed(boxes)
            is_doubtful = is_settled and sitter < PLAIN_BIRD
            return Need.ROUTINE if is_motionless or is_doubtful else Need.NONE
        has_just_gone = self._had_bird and _best_bird(boxes) < CONFIDENT_SCORE
        if self._visited and (is_settled or has_just_gone):
            return Need.DECISIVE
        return Need.ROUTINE if is_settled else Need.NONE

    def _is_confirmed(self, boxes: list[Box]) -> bool:
        return self._count is not None and any(box in self._count.boxes for box in boxes if _is_sitter(box))

    def _combined(self, look: QuickLook) -> CascadeAnswer:
        if self._count is None:
            return CascadeAnswer(list(look.boxes), False)
        changed = changes(self._count.grid, look.grid)
        standing = [box for box in self._count.boxes if _stands(box, changed, look.boxes)]
        new = [
            box for box in look.boxes if under(changed, box.box).mean() >= CHANGED_SHARE and not _repeats(box, standing)
        ]
        return CascadeAnswer(sorted(standing + new, key=lambda box: -box.score), not _shows_a_change(changed))


def _stands(counted: Box, changed: Changes, quick: Sequence[Box]) -> bool:
    """An egg may be much the colour of the straw, so a small change ends one that the quick network does not see."""
    is_unseen_egg = kind_of(counted.label) == "egg" and not _repeats(counted, quick)
    return bool(under(changed, counted.box).mean() < (GONE_EGG_SHARE if is_unseen_egg else CHANGED_SHARE))


def _shows_a_change(changed: Changes) -> bool:
    return bool(under(changed, _NEST).sum() >= LEAST_CELLS)


def _repeats(box: Box, others: Sequence[Box]) -> bool:
    sightings = (other for other in others if other.label == box.label and other.score >= CONFIDENT_SCORE)
    return any(overlap(box.box, other.box) > SAME_THING for other in sightings)


def _is_sitter(box: Box) -> bool:
    return kind_of(box.label) == "bird" and math.dist(centre(box.box), (0.5, 0.5)) < 0.5 - _INSET


def _sitter_score(boxes: Sequence[Box]) -> float:
    return max((box.score for box in boxes if _is_sitter(box)), default=0)


def _best_bird(boxes: Sequence[Box]) -> float:
    return max((box.score for box in boxes if kind_of(box.label) == "bird"), default=0)
