"""Raises and ends the alerts about values that have limits."""

from collections.abc import Iterator

from trapnest.site.sensors import Value
from trapnest.store.alerts import Alert, keep_alerts
from trapnest_api.context import AppContext
from trapnest_api.database import Row

KINDS = ("sensor_high", "sensor_low", "sensor_silent")
CALM = "5 min"  # within its limits for this long, so that a value which hovers at one raises a single alert
SILENT = "2 hours"  # battery sensors report about once an hour

_LATELY = f"""
    SELECT s.barn, s.nest, s.sensor, s.name, lowest, highest, s.time < now() - interval '{SILENT}' AS silent
    FROM unnest(%s::text[], %s::text[], %s::text[], %s::text[]) limited (barn, sensor, name, nest)
    JOIN series s ON (s.barn, s.sensor, s.name) = (limited.barn, limited.sensor, limited.name)
        AND s.nest = coalesce(limited.nest, s.nest),
    LATERAL (SELECT min(value) AS lowest, max(value) AS highest FROM readings
        WHERE series = s.id AND time > s.time - interval '{CALM}') r"""


class LimitWatch:
    def __init__(self, office: AppContext) -> None:
        self._office = office
        self._clear = False

    def __call__(self) -> None:
        limited = {
            (barn.id, sensor.id, value.name): (sensor.nest, value)
            for barn in self._office.site.barns
            for sensor in barn.sensors
            for value in sensor.values
            if value.low is not None or value.high is not None
        }
        if limited or not self._clear:
            places = [(*key, nest) for key, (nest, _) in limited.items()]
            with self._office.database.transaction() as connection:
                rows = connection.execute(_LATELY, [[place[at] for place in places] for at in range(4)]).fetchall()
                standing = [
                    a for row in rows for a in _alerts(row, limited[row["barn"], row["sensor"], row["name"]][1])
                ]
                keep_alerts(connection, KINDS, standing)
            self._clear = not limited


def _alerts(row: Row, value: Value) -> Iterator[Alert]:
    """Their words hold no reading, since each change of words would be delivered anew."""
    place = "/".join(filter(None, (row["barn"], row["nest"], row["sensor"])))
    subject, facts = f"{place}/{value.name}", {"place": place, "name": value.name}
    if row["silent"]:
        yield Alert("sensor_silent", subject, f"Sensor {place} has given no {value.name} for {SILENT}.", facts)
    for kind, side, limit, passed in (
        ("sensor_high", "above", value.high, value.high is not None and row["highest"] > value.high),
        ("sensor_low", "below", value.low, value.low is not None and row["lowest"] < value.low),
    ):
        if passed:
            amount = f"{limit:g} {value.unit}".strip()
            yield Alert(kind, subject, f"At {place}, {value.name} is {side} {amount}.", facts | {"limit": amount})
