"""One zone's sightings and vigils, by the looks' own times. A backlog is recorded as it would have been live."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from trapnest.clocks import utc_datetime
from trapnest.geometry import Rect
from trapnest.ids import record_id
from trapnest.messages import Record
from trapnest.site import Zone
from trapnest.zone_messages import Coverage, Sighting
from trapnest_guard.glimpses import REMEMBERED_LOOKS, REMEMBERED_S, Glimpse, confirming, shows

APART_S = 0.2  # looks closer together than this are one look
BLIND_S = 45.0  # a still zone is looked at every half minute
LOST_SIGHT_S = 30.0  # and one with a bird in it every few seconds
CLEAR_S, CLEAR_LOOKS = 15.0, 3  # she may only have stepped behind something
DOUBTFUL_S = 120.0  # for which something that is not quite her may stand in her place
RETELL_S = 30.0
HOUR_S = 3600


@dataclass
class Memory:
    """What outlasts a restart. The looks that confirm a bird do not: she is confirmed afresh."""

    seen_s: float = 0.0
    sighting: Sighting | None = None
    """The open one, or else the last."""
    told_s: float = 0.0
    places: list[Rect] = field(default_factory=list)
    clear_s: list[float] = field(default_factory=list)
    vigil: Coverage | None = None
    vigil_told_s: float = 0.0


class ZoneWatch:
    def __init__(self, barn: str, zone: str, timezone: tzinfo, memory: Memory) -> None:
        self._barn, self._zone, self._timezone, self.memory = barn, zone, timezone, memory
        self.glimpses: list[Glimpse] = []
        self._news: dict[str, Record] = {}

    @property
    def open(self) -> Sighting | None:
        sighting = self.memory.sighting
        return sighting if sighting and sighting.end is None else None

    def take_news(self) -> list[Record]:
        news, self._news = self._news, {}
        return list(news.values())

    def is_new(self, time_s: float) -> bool:
        """Not a look that was had before, nor one from before it."""
        return time_s - self.memory.seen_s >= APART_S - 1e-4

    def see(self, zone: Zone, glimpse: Glimpse, model: str | None) -> bool:
        """Whether looks that all came in time confirm a bird now."""
        time_s, pause_s = glimpse.time_s, glimpse.time_s - self.memory.seen_s
        if pause_s > BLIND_S:
            self.lose_sight()
        elif pause_s > LOST_SIGHT_S:
            self._end_unknown()
        self.memory.seen_s = time_s
        self._keep_vigil(time_s)
        recent = [each for each in self.glimpses[1 - REMEMBERED_LOOKS :] if time_s - each.time_s <= REMEMBERED_S]
        self.glimpses = [*recent, glimpse]
        hits = confirming(self.glimpses, zone.looks)
        if sighting := self.open:
            self._follow(sighting, glimpse)
        elif hits:
            self._begin(hits, model)
        return bool(self.open) and glimpse.live and sum(hit.live for hit in hits) >= zone.looks

    def lose_sight(self) -> None:
        self._end_unknown()
        self._tell_vigil()
        self.memory.vigil, self.glimpses = None, []

    def revise(self, **changes: object) -> None:
        if sighting := self.memory.sighting:
            self._tell(sighting.model_copy(update={"revision": sighting.revision + 1, **changes}))

    def _begin(self, hits: list[Glimpse], model: str | None) -> None:
        best = max(hits, key=lambda hit: (hit.portrait is not None, hit.birds[0].score))
        self.memory.places, self.memory.clear_s = [bird.box for bird in hits[-1].birds], []
        sighting = Sighting(
            id=record_id(self._barn, f"zone/{self._zone}", hits[0].time_s),
            revision=1,
            barn=self._barn,
            zone=self._zone,
            species=best.birds[0].label,
            start=utc_datetime(hits[0].time_s),
            last_seen=utc_datetime(hits[-1].time_s),
            end=None,
            left=False,
            birds=max(len(hit.birds) for hit in hits),
            score=best.birds[0].score,
            model=model,
            portrait=best.portrait,
        )
        self._tell(sighting)

    def _follow(self, sighting: Sighting, glimpse: Glimpse) -> None:
        memory, time_s = self.memory, glimpse.time_s
        if birds := glimpse.birds:
            memory.places, memory.clear_s = [bird.box for bird in birds], []
            seen = {"last_seen": utc_datetime(time_s), "birds": max(sighting.birds, len(birds))}
            memory.sighting = sighting.model_copy(update=seen | {"score": max(sighting.score, birds[0].score)})
        elif any(shows(glimpse.anything, place) for place in memory.places):
            memory.clear_s = []
        else:
            memory.clear_s.append(time_s)
        if len(memory.clear_s) >= CLEAR_LOOKS and time_s - memory.clear_s[0] >= CLEAR_S:
            self.revise(end=utc_datetime(memory.clear_s[0]), left=True)
            self.glimpses = []
        elif not (birds or memory.clear_s) and time_s - sighting.last_seen.timestamp() > DOUBTFUL_S:
            self._end_unknown()
        elif time_s - memory.told_s >= RETELL_S:
            self.revise()

    def _end_unknown(self) -> None:
        if self.open:
            self.revise(end=utc_datetime(self.memory.seen_s), left=None)
            self.glimpses = []

    def _tell(self, sighting: Sighting) -> None:
        self.memory.sighting = self._news[sighting.id] = sighting
        self.memory.told_s = self.memory.seen_s

    def _keep_vigil(self, time_s: float) -> None:
        if not (vigil := self.memory.vigil):
            self._begin_vigil(time_s)
            return
        start_s = vigil.start.timestamp()
        local = datetime.fromtimestamp(start_s, self._timezone)
        hour_ends_s = int(start_s) - 60 * local.minute - local.second + HOUR_S
        self.memory.vigil = vigil.model_copy(update={"end": utc_datetime(min(time_s, hour_ends_s))})
        if time_s >= hour_ends_s:
            self._tell_vigil()
            self._begin_vigil(hour_ends_s)
            self._keep_vigil(time_s)
        elif time_s - self.memory.vigil_told_s >= min(2 * RETELL_S, self.memory.vigil_told_s - start_s):
            self._tell_vigil()

    def _begin_vigil(self, time_s: float) -> None:
        name, start = record_id(self._barn, f"vigil/{self._zone}", time_s), utc_datetime(time_s)
        self.memory.vigil = Coverage(id=name, revision=1, barn=self._barn, zone=self._zone, start=start, end=start)
        self.memory.vigil_told_s = start.timestamp()

    def _tell_vigil(self) -> None:
        if (vigil := self.memory.vigil) and vigil.end.timestamp() > self.memory.vigil_told_s:
            self._news[vigil.id], self.memory.vigil_told_s = vigil, vigil.end.timestamp()
            self.memory.vigil = vigil.model_copy(update={"revision": vigil.revision + 1})
