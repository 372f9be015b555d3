"""Given pictures in time order, picks the nests that are worth the detector's time.

A nest is looked at when it has changed, a few times more while it settles, and at intervals when nothing moves.
Before a change, the last unchanged picture is looked at too, so that the counter knows how late it was still so.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from trapnest.clocks import utc_datetime
from trapnest.geometry import Rect, crop_region
from trapnest.pixels import CroppedFrame, NestCrop
from trapnest.site import Nest
from trapnest_camera.change import Change, Grid, NestGauge, is_blank
from trapnest_camera.views import PictureView
from trapnest_camera.zone_motion_gate import ZoneMotionGate

REFRESH_S = 55  # so that a still nest is looked at within every minute, between glances
SETTLING_S = (0.5, 1.0, 2.0, 3.0, 5.0)  # further looks after a bird came or went, in case the first misled
BRACKET_S = 1.0  # a look this recent already shows how the nest was before a change


@dataclass
class _Watched:
    id: str
    region: Rect
    gauge: NestGauge
    looked: Grid | None = None
    """How it was at its last look."""
    looked_s: float = -math.inf
    settled: Grid | None = None
    """How it was after its last large change, or when it was last at rest."""
    settling_s: list[float] = field(default_factory=list)


class NestMotionGate:
    def __init__(self, nests: Sequence[Nest], sentry: ZoneMotionGate | None = None, *, stills: bool = False) -> None:
        """A `sentry` sees the same pictures, and adds its looks at zones. `stills` come far apart."""
        self._stills = stills
        self._sentry = sentry
        self._read: tuple[PictureView | None, list[Grid]] = None, []
        self._nests = [_Watched(nest.id, crop_region(nest.polygon), NestGauge(nest.polygon)) for nest in nests]
        self.newest: PictureView | None = None
        self.blank = False
        self.moved_s = dict.fromkeys((nest.id for nest in nests), -math.inf)
        """When each nest last changed by as much as a bird."""

    @property
    def seen_s(self) -> float:
        return self.newest.time_s if self.newest else -math.inf

    def gauge(self, view: PictureView) -> Change:
        """The largest change in any nest since its last look. Nothing is remembered."""
        read = zip(self._nests, self._grids(view), strict=True)
        changes = (nest.gauge.compare(nest.looked, grid) for nest, grid in read if nest.looked is not None)
        return max(changes, default=Change.NONE)

    def see(self, view: PictureView, *, closely: bool = False) -> list[CroppedFrame]:
        """`closely` says that pictures come several a second, so that a bird's move is spread over many of them."""
        previous, self.newest = self.newest, view
        was_blank, self.blank = self.blank, is_blank(view.luma)
        if self.blank:
            self._forget()
            return []
        elapsed_s = max(view.time_s - previous.time_s, 0) if previous else 0
        refresh = any(view.time_s - nest.looked_s >= REFRESH_S for nest in self._nests)
        before, now = [], []
        for nest, grid in zip(self._nests, self._grids(view), strict=True):
            change = Change.SMALL if nest.looked is None else nest.gauge.compare(nest.looked, grid, elapsed_s)
            large = change and self._note_move(nest, grid, view.time_s)
            if change and (large or closely) and previous and previous.time_s - nest.looked_s > BRACKET_S:
                before.append(nest)
            if change or refresh or (nest.settling_s and view.time_s >= nest.settling_s[0]):
                nest.looked, nest.looked_s = grid, view.time_s
                nest.settling_s = [due_s for due_s in nest.settling_s if due_s > view.time_s]
                now.append(nest)
            if not closely:
                nest.settled = grid
        zones = self._sentry.see(view) if self._sentry else []
        return [
            *(_look(previous, before) if previous and not was_blank else []),
            *_look(view, now, self._stills),
            *zones,
        ]

    def part(self) -> list[CroppedFrame]:
        """No more pictures will come, so look at how the last one left each nest."""
        if self.newest is None or self.blank:
            return []
        return _look(self.newest, [nest for nest in self._nests if nest.looked_s < self.seen_s])

    def _grids(self, view: PictureView) -> list[Grid]:
        """A glance gauges a picture and then sees it, and reads it once for both."""
        if self._read[0] is not view:
            self._read = view, [nest.gauge.read(view.luma) for nest in self._nests]
        return self._read[1]

    def _note_move(self, nest: _Watched, grid: Grid, time_s: float) -> bool:
        if nest.settled is not None and nest.gauge.compare(nest.settled, grid) < Change.LARGE:
            return False
        if nest.settled is not None:
            self.moved_s[nest.id] = time_s
        nest.settled = grid
        nest.settling_s = [time_s + delay_s for delay_s in SETTLING_S]
        return True

    def _forget(self) -> None:
        for nest in self._nests:
            nest.looked = nest.settled = None


def crop_all_nests(view: PictureView, nests: Sequence[Nest]) -> list[CroppedFrame]:
    """For pictures so far apart that each is worth a look."""
    return NestMotionGate(nests, stills=True).see(view)


def _look(view: PictureView, nests: Sequence[_Watched], still: bool = False) -> list[CroppedFrame]:
    crops = [NestCrop(nest.id, nest.region, view.crop(nest.region)) for nest in nests]
    return [CroppedFrame(utc_datetime(view.time_s), crops, still=still)] if crops else []
