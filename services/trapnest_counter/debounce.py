"""The paper's method, kept as the yardstick: two debounce stages, then eggs after minus eggs before.

Its first window is in seconds, to mean the same at any rate of looks. Its second is the paper's 51 looks, within
a limit of time: a value smoothed over 2 s can hardly change four times in 2 s of sparser looks.
"""

from dataclasses import dataclass, field
from statistics import mode

from trapnest import topics
from trapnest.clocks import utc_datetime
from trapnest.ids import record_id
from trapnest.messages import CONFIDENT_SCORE, NestState, Visit
from trapnest.topics import Event
from trapnest_counter import reasons
from trapnest_counter.looks import LONE_S, Look

WINDOW_S = 2.001  # 51 frames at 25 a second
MAX_CHANGES, CHANGES_LOOKS, CHANGES_S = 3, 51, 15.0
MIN_LOOKS = 11  # the egg count is a mode of at least this many looks at the empty nest, where they are not lone ones
CONFIRM_S = 5.0
EARLY_READ_S = 60  # reads come before the looks of the same moment, and an entry takes time to confirm
PAPER_ACCURACY = 0.86  # the method cannot tell a good visit from a bad one, so each gets the paper's own figure

Counts = tuple[bool, int]
"""Whether a bird is there, and how many eggs."""


@dataclass(slots=True)
class Debouncer:
    """One nest."""

    barn: str
    nest: str
    times: list[float] = field(default_factory=list)
    window: list[Counts] = field(default_factory=list)
    smooth: Counts = (False, 0)
    looks: int = 0
    changes: list[tuple[int, float]] = field(default_factory=list)
    """At which look, and when, the smoothed value lately changed."""
    turned: float = 0.0
    """When the smoothed value last went from empty to occupied, or back."""
    counts: list[int] = field(default_factory=list)
    """The latest egg counts since the nest was last occupied."""
    eggs: int | None = None
    model: str | None = None
    visit: Visit | None = None
    reads: dict[str, tuple[int, float]] = field(default_factory=dict)
    """How often and when last each band was read."""

    def see(self, look: Look) -> list[Event]:
        time = look.time
        previous = self.times[-1] if self.times else 0.0
        if time <= previous:
            return []
        self.looks += 1
        self._smooth(look, lone=time - previous >= LONE_S)
        if self.changes:
            self.changes = [
                (n, at) for n, at in self.changes if self.looks - n < CHANGES_LOOKS and time - at <= CHANGES_S
            ]
            if len(self.changes) > MAX_CHANGES:
                return []
        occupied, eggs = self.smooth
        if occupied != (self.visit is not None):
            if time - self.turned < CONFIRM_S and (time - previous < LONE_S or not previous):
                return []
            return self._leave(self.visit, time) if self.visit else self._enter(time)
        if not occupied and eggs != self.eggs:
            self.eggs = eggs
            return [self._state(time)]
        return []

    def read(self, time: float, tag: str) -> list[Event]:
        if self.visit is None:
            self._forget_reads(time - EARLY_READ_S)
        count, last = self.reads.get(tag, (0, 0.0))
        if time > last:
            self.reads[tag] = count + 1, time
        if self.visit is None or self._band() == self.visit.tag:
            return []
        self.visit = self.visit.model_copy(update={"tag": self._band(), "revision": self.visit.revision + 1})
        return self._tell(self.visit, time)

    def _smooth(self, look: Look, *, lone: bool) -> None:
        time, birds, eggs = look
        counts = (
            bool(birds) and max(birds)[0] >= CONFIDENT_SCORE,
            len([1 for egg in eggs if egg[0] >= CONFIDENT_SCORE]),
        )
        times, window = self.times, self.window
        times.append(time)
        window.append(counts)
        while time - times[0] > WINDOW_S:
            del times[0], window[0]
        if lone or (counts[0] and self.visit):
            self.counts.clear()
        if not counts[0]:
            self.counts.append(counts[1])
            del self.counts[: -max(MIN_LOOKS, len(window))]
        if 2 * window.count(self.smooth) > len(window) and 2 * self.counts.count(self.smooth[1]) >= len(self.counts):
            return
        smooth = mode(bird for bird, _ in window), mode(reversed(self.counts)) if self.counts else self.smooth[1]
        if smooth != self.smooth:
            self.changes.append((self.looks, time))
            if smooth[0] != self.smooth[0]:
                self.turned = time
            self.smooth = smooth

    def _enter(self, time: float) -> list[Event]:
        self._forget_reads(self.turned - CONFIRM_S)
        self.visit = Visit(
            id=record_id(self.barn, self.nest, self.turned),
            revision=1,
            barn=self.barn,
            nest=self.nest,
            tag=self._band(),
            start=utc_datetime(self.turned),
            end=None,
            eggs=None,
            basis="seen",
            confidence=PAPER_ACCURACY,
            review=False,
            model=self.model,
        )
        return self._tell(self.visit, time)

    def _leave(self, visit: Visit, time: float) -> list[Event]:
        before, after = self.eggs, self.smooth[1]
        ending = {
            "revision": visit.revision + 1,
            "end": utc_datetime(self.turned),
            "eggs": None if before is None else max(after - before, 0),
            "review": before is None,
            **reasons.visit_fields([reasons.in_nest(before, after)]),
        }
        self.visit, self.eggs = None, after
        self._forget_reads(self.turned)
        return self._tell(visit.model_copy(update=ending), time)

    def _band(self) -> str | None:
        return max(self.reads, key=lambda tag: self.reads[tag][0], default=None)

    def _forget_reads(self, before: float) -> None:
        self.reads = {tag: reads for tag, reads in self.reads.items() if reads[1] >= before}

    def _tell(self, visit: Visit, time: float) -> list[Event]:
        return [Event(topics.VISIT, self.barn, self.nest, visit), self._state(time)]

    def _state(self, time: float) -> Event:
        tag, since = (self.visit.tag, self.visit.start) if self.visit else (None, None)
        state = NestState(
            time=utc_datetime(time), occupied=self.visit is not None, tag=tag, since=since, eggs=self.eggs
        )
        return Event(topics.STATE, self.barn, self.nest, state)


@dataclass(slots=True)
class Debounce:
    """One barn."""

    barn: str
    nests: dict[str, Debouncer] = field(default_factory=dict)

    def see(self, nest: str, look: Look) -> list[Event]:
        return (self.nests.get(nest) or self._add(nest)).see(look)

    def read(self, nest: str, time: float, tag: str) -> list[Event]:
        return (self.nests.get(nest) or self._add(nest)).read(time, tag)

    def hear(self, event: Event) -> list[Event]:
        """The paper's method has no use for tallies or corrections."""
        return []

    def use_model(self, nest: str, model: str | None) -> None:
        (self.nests.get(nest) or self._add(nest)).model = model

    def retire(self, nest: str) -> list[Event]:
        gone = self.nests.pop(nest, None)
        if gone is None or gone.visit is None:
            return []
        ending = {"revision": gone.visit.revision + 1, "end": utc_datetime(gone.times[-1]), "review": True}
        return [Event(topics.VISIT, self.barn, nest, gone.visit.model_copy(update=ending))]

    def finish(self) -> list[Event]:
        return []

    def _add(self, nest: str) -> Debouncer:
        return self.nests.setdefault(nest, Debouncer(self.barn, nest))
