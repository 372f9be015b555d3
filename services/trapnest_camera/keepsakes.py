"""Which looks the office needs as pictures: a nest before, during and after a visit, and whenever its eggs change.

Pure rules, on the looks' own times. All other looks are never encoded.
"""

import math
from dataclasses import dataclass

from trapnest.geometry import Point, centre
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import NestCrop

SETTLE_S = 4  # by now she has sat down, or is out of the way
CALM_S = 1  # looks come closer together than this only while something moves
ROUTINE_S = 900  # so that an egg which the model misses still shows on the collection round
LOOKED_BACK_S = 600  # a look that is older than the last by more than this is a clock set back
BURST, ONE_EVERY_S = 12, 120  # a flickering nest costs at most 720 pictures a day


@dataclass(eq=False)
class Shot:
    time_s: float
    crop: NestCrop
    boxes: list[Box]
    """Labelled `bird` or `egg`."""
    routine: bool = False

    @property
    def bird_score(self) -> float:
        return max((box.score for box in self.boxes if box.label == "bird"), default=0)

    @property
    def clear(self) -> bool:
        return self.bird_score < CONFIDENT_SCORE

    @property
    def eggs(self) -> list[Box]:
        return [box for box in self.boxes if box.label == "egg" and box.score >= CONFIDENT_SCORE]


class NestAlbum:
    """Each method returns the shots to send now."""

    def __init__(self) -> None:
        self._latest: Shot | None = None
        """Until it is sent."""
        self._calm: Shot | None = None
        """The latest of a nest at rest. In the last one before a visit, her head may already hide an egg."""
        self._sitter: Shot | None = None
        """The best shot of a bird who has not been sent."""
        self._seen_s = self._sent_s = -math.inf
        self._sent_eggs: list[Box] | None = None
        """None while the office's last picture is not of a clear nest."""
        self._sent_bird = self._wanted = False
        self._news_since_s: float | None = None
        self._allowance = float(BURST)

    @property
    def unsettled(self) -> bool:
        return self._news_since_s is not None

    def want(self) -> None:
        """A new band was read here. Her picture is wanted even if the model sees no change."""
        self._wanted = True

    def see(self, shot: Shot) -> list[Shot]:
        if 0 <= self._seen_s - shot.time_s < LOOKED_BACK_S:
            return []
        pause_s = abs(shot.time_s - self._seen_s)
        self._allowance = min(self._allowance + pause_s / ONE_EVERY_S, BURST)
        before = self._calm or (self._latest if self._sent_eggs is None else None)
        self._latest, self._seen_s = shot, shot.time_s
        shots = []
        if before and before.clear and (not shot.clear or (self._wanted and not self.unsettled)):
            shots += self._send(before)
        if shot.clear and self._sitter:  # she left before she had settled
            shots += self._send(self._sitter)
        if pause_s > CALM_S and not shot.bird_score:
            self._calm = shot
        if not self._is_news(shot):
            self._news_since_s = None
            shot.routine = shot.clear and abs(shot.time_s - self._sent_s) >= ROUTINE_S
            return shots + (self._send(shot) if shot.routine else [])
        if not shot.clear and (not self._sitter or shot.bird_score >= self._sitter.bird_score):
            self._sitter = shot
        if self._news_since_s is None:
            self._news_since_s = shot.time_s
        return shots + (self.settle() if abs(shot.time_s - self._news_since_s) >= SETTLE_S else [])

    def settle(self) -> list[Shot]:
        """Also for when no look has come for a while, since a still nest is not looked at."""
        shots = self._send(self._latest) if self._latest and self.unsettled else []
        self._wanted &= not shots
        return shots

    def _is_news(self, shot: Shot) -> bool:
        if self._wanted or not shot.clear:
            return self._wanted or not self._sent_bird
        return self._sent_eggs is None or not _same_eggs(self._sent_eggs, shot.eggs)

    def _send(self, shot: Shot) -> list[Shot]:
        self._calm = self._sitter = self._news_since_s = None
        if self._allowance < 1:
            return []  # it is still news at the next look
        self._allowance -= 1
        self._sent_s, self._sent_bird, self._sent_eggs = shot.time_s, not shot.clear, shot.eggs if shot.clear else None
        if shot is self._latest:
            self._latest = None
        return [shot]


def _same_eggs(old: list[Box], new: list[Box]) -> bool:
    return len(old) == len(new) and all(any(_holds(egg, centre(other.box)) for other in new) for egg in old)


def _holds(egg: Box, point: Point) -> bool:
    left, top, right, bottom = egg.box
    return left <= point[0] <= right and top <= point[1] <= bottom
