"""Decides which of a stream's packets are worth decoding. `analyze` and the live camera both feed it.

At rest it glances at one keyframe every few seconds. When a glance shows that a bird may have come or gone, it goes
back on the tape to where the change began, and follows every packet from there until the nests are still again.

It also goes back where a glance may have misled: when a new band is read, when the detector finds that a bird came or
went unfollowed, and on a hunch that two birds changed places between glances.

While a zone is watched it glances more often, and follows every packet for a moment when a wild bird may have come.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

from av import VideoFrame

from trapnest.labels import kind_of
from trapnest.messages import CONFIDENT_SCORE, Detections, LookRequest
from trapnest.pixels import CroppedFrame
from trapnest.site import Camera
from trapnest_camera.change import Change
from trapnest_camera.decoder import Decoder
from trapnest_camera.nest_motion_gate import NestMotionGate
from trapnest_camera.tape import MAX_BYTES, Run, Tape, Timed
from trapnest_camera.views import PictureView
from trapnest_camera.zone_motion_gate import ZONE_GLANCE_S, ZoneMotionGate

GLANCE_S = 6.2  # the longest between glances that still gets an entry into the record within 10 s
SAMPLE_S = 0.23  # between the pictures examined while following
STILL_AFTER_S = 3.0
LOOK_AGAIN_S = 6.0  # how far before a newly read band its bird may have stepped in
CHANGEOVER_S = 3.0  # at least this long passes between one bird's rising and the next one's settling
# Birds in the aisle also raise packet sizes and get their bands read, so going back on a hunch has an allowance:
# a share of the stream's time. A second look may overdraw it.
HUNCH_SHARE, HUNCH_RESERVE_S, OVERDRAFT_S = 0.02, 30.0, 90.0


class DecodeScheduler:
    def __init__(self, camera: Camera, decoder: Decoder, sentry: ZoneMotionGate | None = None) -> None:
        self._camera, self._decoder, self._sentry = camera, decoder, sentry or ZoneMotionGate()
        self._lookout = NestMotionGate(camera.nests, sentry)
        self._found: dict[str, tuple[float, bool]] = {}
        """The time of each nest's latest look, and whether the detector found a bird in it."""
        self._hindsight: NestMotionGate | None = None
        """Sees the pictures from before the last glance, when a second look was asked for."""
        self._tape = Tape()
        self._asked_s: dict[str, float] = {}
        self._glanced_s = self._followed_s = self._sampled_s = -math.inf
        self._follow_until_s: float | None = None
        self._hunch_s = HUNCH_RESERVE_S
        self.hurried = False
        """Set while the machine is overloaded: only glances are decoded."""
        self.eager = False
        """Set while a person watches: every keyframe is glanced at."""

    @property
    def seen_s(self) -> float:
        """Looks to come are later than this, unless a second look is asked for."""
        return self._lookout.seen_s

    @property
    def newest(self) -> PictureView | None:
        return self._lookout.newest

    @property
    def blank(self) -> bool:
        return self._lookout.blank

    def feed(self, timed: Timed) -> Iterator[CroppedFrame]:
        began_run = self._tape.add(timed)
        if self._follow_until_s is not None:
            if began_run and self._follow_until_s == math.inf:
                self._follow_until_s = timed.time_s
            yield from self._follow([timed])
        elif began_run and self._glance_is_due():
            yield from self._glance()
        elif self._asked_s:
            yield from self._second_look(*self._asked_s.popitem())
        elif self.seen_s < self._sentry.curious_until_s and self._tape.runs and not self.hurried:
            yield from self._go_back(self._tape.since(self.seen_s), self._sentry.curious_until_s)
        if began_run:
            self._tape.trim(self.seen_s)
        elif self._tape.runs and self._tape.runs[-1].size > MAX_BYTES:  # too long to hold, so follow it as it comes
            yield from self._follow_to_the_end()
            self._tape.runs.clear()

    def hear(self, news: LookRequest | Detections) -> None:
        time_s = news.time.timestamp()
        if isinstance(news, LookRequest):
            self._ask(news.nest, time_s)
            return
        birds = (box.box for box in news.boxes if box.score >= CONFIDENT_SCORE and kind_of(box.label) == "bird")
        occupied = set(map(self._camera.nest_map.nest_of, birds))
        for nest in news.nests or ():
            earlier_s, had_bird = self._found.get(nest, (-math.inf, nest in occupied))
            if time_s > earlier_s:
                self._found[nest] = time_s, nest in occupied
                if had_bird != (nest in occupied) and time_s - earlier_s > CHANGEOVER_S:
                    self._ask(nest, time_s)

    def finish(self) -> Iterator[CroppedFrame]:
        """The stream has ended: see what happened since the last glance, and how the nests were left."""
        self.hurried = False
        yield from self._follow_to_the_end()
        yield from self._examine(self._decoder.drain())
        yield from self._lookout.part()

    def _glance_is_due(self) -> bool:
        """Due at this keyframe if the next would be too late."""
        runs = self._tape.runs
        interval_s = runs[-1].start_s - runs[-2].start_s if len(runs) > 1 else 0
        longest_s = ZONE_GLANCE_S if self._sentry.on_duty(runs[-1].start_s) else GLANCE_S
        return self.eager or runs[-1].start_s + interval_s - self._glanced_s > longest_s

    def _glance(self) -> Iterator[CroppedFrame]:
        runs = self._tape.since(self.seen_s)
        if (view := self._decoder.still(runs[-1].packets[0])) is None:
            return
        self._hunch_s = min(self._hunch_s + HUNCH_SHARE * (view.time_s - self._glanced_s), HUNCH_RESERVE_S)
        self._glanced_s = view.time_s
        if self._camera.nests and not self.hurried and len(runs) > 1 and (span := self._worth_following(runs, view)):
            yield from self._go_back(self._tape.since(span[0]), span[1])
            if self._follow_until_s is not None:
                return
        if view.time_s > self.seen_s:
            yield from self._lookout.see(view)

    def _second_look(self, nest_id: str, read_s: float) -> Iterator[CroppedFrame]:
        runs = self._tape.since(min(read_s - LOOK_AGAIN_S, self.seen_s))
        explained = self._lookout.moved_s[nest_id] >= read_s - LOOK_AGAIN_S
        if runs and runs[0].start_s < read_s and not (explained or self.hurried or self._hunch_s < -OVERDRAFT_S):
            until_s = min(read_s, runs[-1].packets[-1].time_s) + SAMPLE_S
            self._hunch_s -= until_s - runs[0].start_s
            yield from self._go_back(
                runs, until_s, NestMotionGate([nest for nest in self._camera.nests if nest.id == nest_id])
            )

    def _ask(self, nest: str, time_s: float) -> None:
        if nest in self._lookout.moved_s:
            self._asked_s[nest] = time_s

    def _worth_following(self, runs: list[Run], view: PictureView) -> tuple[float, float] | None:
        """From when and until when, given the runs since the last glance and what this one shows."""
        change = self._lookout.gauge(view)
        if change >= Change.WIDE:
            for run, after in pairwise(runs[:-1]):
                skipped = self._decoder.still(after.packets[0])
                if skipped is None or self._lookout.gauge(skipped) is Change.LARGE:
                    return run.start_s, view.time_s + SAMPLE_S
        if change is Change.LARGE:
            return runs[-2].start_s, view.time_s + SAMPLE_S
        if self._hunch_s <= 0 or (self._found and not any(bird for _, bird in self._found.values())):
            return None
        suspect = [
            (run.start_s, after.start_s)
            for run, after in pairwise(runs)
            if run.start_s > self._followed_s
            if run.stirred or (change is Change.WIDE and after.start_s - run.start_s > CHANGEOVER_S)
        ]
        if not suspect:
            return None
        self._hunch_s -= suspect[-1][1] - suspect[0][0]
        return suspect[0][0], suspect[-1][1]

    def _follow_to_the_end(self) -> Iterator[CroppedFrame]:
        if self._follow_until_s is None:
            yield from self._go_back(self._tape.since(self.seen_s), math.inf)
        else:
            self._follow_until_s = math.inf

    def _go_back(
        self, runs: list[Run], until_s: float, hindsight: NestMotionGate | None = None
    ) -> Iterator[CroppedFrame]:
        self._decoder.rewind()
        self._follow_until_s, self._hindsight, self._sampled_s = until_s, hindsight, -math.inf
        yield from self._follow(timed for run in runs for timed in run.packets)

    def _follow(self, packets: Iterable[Timed]) -> Iterator[CroppedFrame]:
        for timed in packets:
            yield from self._examine(self._decoder.frames([timed]))
            lookouts = filter(None, (self._lookout, self._hindsight))
            moved_s = max((at_s for lookout in lookouts for at_s in lookout.moved_s.values()), default=-math.inf)
            until_s = max(self._follow_until_s or 0, moved_s + STILL_AFTER_S)
            if self.hurried or self._sampled_s >= until_s:
                self._follow_until_s = None
                return

    def _examine(self, frames: Iterable[VideoFrame]) -> Iterator[CroppedFrame]:
        for frame in frames:
            time_s = self._decoder.time_s(frame)
            if time_s - self._sampled_s < SAMPLE_S:
                continue
            self._sampled_s, self._followed_s = time_s, max(self._followed_s, time_s)
            if time_s > self.seen_s:
                self._glanced_s = max(self._glanced_s, time_s)
                yield from self._lookout.see(self._decoder.view(frame), closely=True)
            elif self._hindsight:
                yield from self._hindsight.see(self._decoder.view(frame), closely=True)
