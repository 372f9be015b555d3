"""Turns the observations of one zone into its sightings, and into records of the time for which it was watched.

It goes by the observations' own times, so a backlog is recorded as it would have been live.
"""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Annotated

from pydantic import Field

from trapnest.clocks import utc_datetime
from trapnest.geometry import Rect
from trapnest.ids import record_id
from trapnest.messages import Record
from trapnest.site import Zone
from trapnest.zone_messages import Coverage, Sighting
from trapnest_guard.observations import ZoneObservation, any_at, confirming_hits

MIN_SPACING_S = 0.2  # looks closer together than this are one look
ROUNDING_S = 1e-4  # times are floats, so looks that are exactly MIN_SPACING_S apart may seem closer
BLIND_AFTER_S = 45.0  # a still zone is looked at every half minute, so a longer pause is an outage
BIRD_LOST_AFTER_S = 30.0  # a zone with a bird in it is looked at every few seconds
CLEAR_FOR_S = 15.0  # before she counts as gone, since she may only have stepped behind something
CLEAR_LOOKS = 3  # the fewest in that time, so that one missed detection ends no sighting
MAX_DOUBT_S = 120.0  # for which something that is not quite her may stand in her place
HISTORY_S = 60.0  # an older look may be of another bird in the same place
HISTORY_LOOKS = 20  # enough to confirm a bird in a zone that asks for the most looks, which is 10
SIGHTING_UPDATE_S = 30.0  # between revisions of an open sighting; it trades a fresh page against traffic
COVERAGE_UPDATE_S = 60.0  # the same, for coverage
HOUR_S = 3600


@dataclass
class ZoneTrackerState:
    """What outlasts a restart. The looks that confirm a bird do not, so she is confirmed afresh.

    An alias is the field's key in Redis.
    """

    seen_s: float = 0.0
    """The time of the latest look."""
    sighting: Sighting | None = None
    """The open sighting, or else the last."""
    sighting_emitted_s: Annotated[float, Field(alias="told_s")] = 0.0
    places: list[Rect] = field(default_factory=list)
    """Where its birds last stood."""
    clear_s: list[float] = field(default_factory=list)
    """The times of the latest looks in a row that showed those places empty."""
    coverage: Annotated[Coverage | None, Field(alias="vigil")] = None
    coverage_emitted_s: Annotated[float, Field(alias="vigil_told_s")] = 0.0


class ZoneTracker:
    """The state machine of one zone. The records that it emits wait for `take_records`."""

    def __init__(self, barn: str, zone: str, timezone: tzinfo, state: ZoneTrackerState) -> None:
        self.state = state
        self.history: list[ZoneObservation] = []
        self._barn = barn
        self._zone = zone
        self._timezone = timezone
        self._emitted: dict[str, Record] = {}

    @property
    def open_sighting(self) -> Sighting | None:
        sighting = self.state.sighting
        if sighting and sighting.end is None:
            return sighting
        return None

    def take_records(self) -> list[Record]:
        records = list(self._emitted.values())
        self._emitted.clear()
        return records

    def is_new(self, time_s: float) -> bool:
        """Returns whether a look is neither a repeat of the latest nor from before it."""
        return time_s - self.state.seen_s >= MIN_SPACING_S - ROUNDING_S

    def update(self, zone: Zone, observation: ZoneObservation, model: str | None) -> bool:
        """Takes in a new observation. Returns whether looks that all came in time confirm a bird now."""
        self._advance_to(observation.time_s)
        self._remember(observation)
        hits = confirming_hits(self.history, zone.looks)
        if sighting := self.open_sighting:
            self._continue_sighting(sighting, observation)
        elif hits:
            self._begin_sighting(hits, model)
        if not self.open_sighting or not observation.live:
            return False
        live_hits = [hit for hit in hits if hit.live]
        return len(live_hits) >= zone.looks

    def lose_sight(self) -> None:
        """Ends the open sighting and the coverage at the latest look."""
        self._end_with_outcome_unknown()
        self._emit_coverage()
        self.state.coverage = None
        self.history = []

    def revise_sighting(self, **changes: object) -> None:
        if sighting := self.state.sighting:
            self._emit_sighting(sighting.model_copy(update={"revision": sighting.revision + 1, **changes}))

    def _advance_to(self, time_s: float) -> None:
        pause_s = time_s - self.state.seen_s
        if pause_s > BLIND_AFTER_S:
            self.lose_sight()
        elif pause_s > BIRD_LOST_AFTER_S:
            self._end_with_outcome_unknown()
        self.state.seen_s = time_s
        self._extend_coverage(time_s)

    def _remember(self, newest: ZoneObservation) -> None:
        earlier = self.history[-(HISTORY_LOOKS - 1) :]
        self.history = [each for each in earlier if newest.time_s - each.time_s <= HISTORY_S]
        self.history.append(newest)

    def _begin_sighting(self, hits: list[ZoneObservation], model: str | None) -> None:
        best = max(hits, key=lambda hit: (hit.portrait is not None, hit.birds[0].score))
        self.state.places = [bird.box for bird in hits[-1].birds]
        self.state.clear_s = []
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
        self._emit_sighting(sighting)

    def _continue_sighting(self, sighting: Sighting, observation: ZoneObservation) -> None:
        state = self.state
        time_s = observation.time_s
        in_doubt = False
        if observation.birds:
            self._note_birds(sighting, observation)
        elif any(any_at(observation.candidates, place) for place in state.places):
            in_doubt = True
            state.clear_s = []
        else:
            state.clear_s.append(time_s)

        has_left = len(state.clear_s) >= CLEAR_LOOKS and time_s - state.clear_s[0] >= CLEAR_FOR_S
        if has_left:
            self.revise_sighting(end=utc_datetime(state.clear_s[0]), left=True)
            self.history = []
        elif in_doubt and time_s - sighting.last_seen.timestamp() > MAX_DOUBT_S:
            self._end_with_outcome_unknown()
        elif time_s - state.sighting_emitted_s >= SIGHTING_UPDATE_S:
            self.revise_sighting()

    def _note_birds(self, sighting: Sighting, observation: ZoneObservation) -> None:
        birds = observation.birds
        self.state.places = [bird.box for bird in birds]
        self.state.clear_s = []
        self.state.sighting = sighting.model_copy(
            update={
                "last_seen": utc_datetime(observation.time_s),
                "birds": max(sighting.birds, len(birds)),
                "score": max(sighting.score, birds[0].score),
            }
        )

    def _end_with_outcome_unknown(self) -> None:
        if self.open_sighting:
            self.revise_sighting(end=utc_datetime(self.state.seen_s), left=None)
            self.history = []

    def _emit_sighting(self, sighting: Sighting) -> None:
        self._emitted[sighting.id] = sighting
        self.state.sighting = sighting
        self.state.sighting_emitted_s = self.state.seen_s

    def _extend_coverage(self, time_s: float) -> None:
        """Extends the coverage to a time, and cuts it at each hour of the farm's clock."""
        state = self.state
        if state.coverage is None:
            self._begin_coverage(time_s)
            return
        start_s = state.coverage.start.timestamp()
        hour_end_s = self._end_of_hour_s(start_s)
        state.coverage = state.coverage.model_copy(update={"end": utc_datetime(min(time_s, hour_end_s))})
        # New coverage is emitted each time that it doubles, so that a page shows it soon.
        update_interval_s = min(COVERAGE_UPDATE_S, state.coverage_emitted_s - start_s)
        if time_s >= hour_end_s:
            self._emit_coverage()
            self._begin_coverage(hour_end_s)
            self._extend_coverage(time_s)
        elif time_s - state.coverage_emitted_s >= update_interval_s:
            self._emit_coverage()

    def _end_of_hour_s(self, time_s: float) -> int:
        local = datetime.fromtimestamp(time_s, self._timezone)
        into_hour_s = 60 * local.minute + local.second
        return int(time_s) - into_hour_s + HOUR_S

    def _begin_coverage(self, time_s: float) -> None:
        coverage_id = record_id(self._barn, f"vigil/{self._zone}", time_s)  # `vigil` is its name on the bus
        start = utc_datetime(time_s)
        self.state.coverage = Coverage(
            id=coverage_id, revision=1, barn=self._barn, zone=self._zone, start=start, end=start
        )
        self.state.coverage_emitted_s = start.timestamp()

    def _emit_coverage(self) -> None:
        coverage = self.state.coverage
        if coverage and coverage.end.timestamp() > self.state.coverage_emitted_s:
            self._emitted[coverage.id] = coverage
            self.state.coverage_emitted_s = coverage.end.timestamp()
            self.state.coverage = coverage.model_copy(update={"revision": coverage.revision + 1})
