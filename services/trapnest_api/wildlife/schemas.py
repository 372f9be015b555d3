"""The filter and the rows of the wild-bird warning."""

from datetime import datetime

from pydantic import BaseModel, Field

from trapnest.geometry import Rect
from trapnest.messages import Name
from trapnest.zone_messages import DeterrentState, Firing, Withheld, ZoneState
from trapnest_api.filters import Period

SCARED_WITHIN_S = 30  # of the first pulse; a bird who leaves later may have left anyway


class SightingFilter(Period):
    """Narrows the list of sightings."""

    barn: Name | None = None
    zone: Name | None = None


class SightingPicture(BaseModel):
    """A picture of a wild bird and her surroundings."""

    url: str = Field(description="From the root of the app")
    region: Rect = Field(description="The part of the camera's picture that it shows")
    box: Rect = Field(description="The bird, in fractions of the camera's whole picture")


class SightingRow(BaseModel):
    """One stay in a zone by wild birds, and what the deterrents did."""

    id: str
    barn: str
    zone: str
    species: str
    start: datetime
    last_seen: datetime
    end: datetime | None
    left: bool | None = Field(description="False while she is there. Null where the zone was lost sight of")
    birds: int
    score: float
    fired: int = Field(description="How many pulses she was given")
    withheld: Withheld | None = Field(description="Why no deterrent fired")
    left_after_s: float | None = Field(description="From the first pulse until the zone was seen clear")
    model: str | None
    firings: list[Firing]
    picture: SightingPicture | None = Field(description="Null from another maker's camera, and once it is dropped")


class SightingHourRow(BaseModel):
    """The sightings in one hour of the day. The counts are null for an hour in which nothing was watched."""

    hour: int = Field(description="Of the farm's clock")
    watched_h: float = Field(description="Summed over the days and the zones")
    sightings: int | None
    fired_at: int | None = Field(description="Those at which a deterrent fired")
    scared_off: int | None = Field(description=f"Those who left within {SCARED_WITHIN_S} s of the first pulse")
    stayed: int | None = Field(description="Those who were still seen later than that")


class ZoneRow(BaseModel):
    """A zone's settings, and its state now."""

    id: str
    species: list[str]
    hours: list[str]
    now: ZoneState | None = Field(description="Null while the guard is silent")


class DeterrentRow(BaseModel):
    """A deterrent's settings, and its state now."""

    id: str
    daily_limit: int | None = Field(description="Null for one that is out of the site, and may still be on")
    quiet_hours: list[str]
    now: DeterrentState | None


class GuardOverview(BaseModel):
    """A barn's zones and deterrents."""

    zones: list[ZoneRow]
    deterrents: list[DeterrentRow]
