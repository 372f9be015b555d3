"""The filters and rows of sensors' readings."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from trapnest.messages import Name, Rejection
from trapnest_api.filters import NestFilter, Period

MAX_SERIES = 50  # in one summary


class SeriesFilter(NestFilter):
    """Narrows a list to some series. A series is one value of one sensor at one place."""

    sensor: Name | None = None
    name: Name | None = Field(None, description="What is measured")


class ReadingFilter(SeriesFilter, Period):
    """Narrows the list of readings."""


class SummaryFilter(Period):
    """Which series to summarise, and over what intervals."""

    series: list[Annotated[int, Field(ge=1, lt=1 << 31)]] = Field(min_length=1, max_length=MAX_SERIES)
    by: Literal["quarter_hour", "hour", "day"] = "day"


class ReadingRow(BaseModel):
    """One reading of one series."""

    series: int
    barn: str
    nest: str | None
    sensor: str
    name: str
    unit: str
    time: datetime
    value: float


class SeriesRow(ReadingRow):
    """One value of one sensor at one place, with its latest reading and its limits."""

    low: float | None = None
    high: float | None = None


class SensorWithoutReadings(BaseModel):
    """A sensor that is in the site and has given no reading."""

    barn: str
    nest: str | None
    sensor: str


class SensorOverview(BaseModel):
    """The latest readings of all sensors."""

    series: list[SeriesRow]
    unheard: list[SensorWithoutReadings] = Field(
        description="Those in the site that have given no reading. A band reader gives none"
    )


class ReadingSummary(BaseModel):
    """The readings of one series in one interval."""

    series: int
    start: datetime
    readings: int
    mean: float
    lowest: float
    highest: float


class RejectionRow(Rejection):
    """A message that was set aside, and the service that did so."""

    service: str
