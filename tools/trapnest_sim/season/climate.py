"""Makes up a climate sensor's readings through the season: a daily sine wave, plus weather as an AR(1) process."""

from datetime import datetime, timedelta
from math import pi, sin
from random import Random
from typing import NamedTuple

from trapnest import topics
from trapnest.messages import MAX_READINGS, Reading, Readings
from trapnest.topics import Event

SENSOR = "simulated-climate"
_RISING_THROUGH_MEAN_H = 9  # so that the day is warmest at 15:00
_WEATHER_PERSISTENCE = 0.99  # from one reading to the next


class _ClimateValue(NamedTuple):
    """One quantity that the sensor reports."""

    name: str
    unit: str
    mean: float
    swing: float
    """How far the afternoon sun moves it."""


_VALUES = (
    _ClimateValue("temperature", "°C", mean=13, swing=4),
    _ClimateValue("humidity", "%", mean=68, swing=-7),
    _ClimateValue("ammonia", "ppm", mean=11, swing=1.5),
)


def climate_events(barn: str, days: int, now: datetime, rng: Random) -> list[Event]:
    """Returns hourly readings for so many days, and for the last day one each quarter of an hour."""
    earlier_hours = range(24 * days, 24, -1)
    last_day_hours = [quarter / 4 for quarter in range(4 * 24, -1, -1)]
    readings = []
    weather = 0.0
    for hours_ago in [*earlier_hours, *last_day_hours]:
        time = now - timedelta(hours=hours_ago)
        weather = _WEATHER_PERSISTENCE * weather + rng.gauss(0, 0.1)
        sun = sin(2 * pi * (time.hour + time.minute / 60 - _RISING_THROUGH_MEAN_H) / 24)
        for name, unit, mean, swing in _VALUES:
            value = round(mean + swing * (sun + weather + rng.gauss(0, 0.05)), 1)
            readings.append(Reading(time=time, sensor=SENSOR, name=name, value=value, unit=unit))
    batches = (readings[first : first + MAX_READINGS] for first in range(0, len(readings), MAX_READINGS))
    return [Event(topics.READINGS, barn, "", Readings(readings=batch)) for batch in batches]
