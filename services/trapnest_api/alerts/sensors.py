"""Raises and ends the alerts about sensors' values that have limits."""

from trapnest.site import Site
from trapnest.site.sensors import Value
from trapnest.store.alerts import Alert, keep_alerts
from trapnest_api.alerts import queries
from trapnest_api.alerts.rules import SENSOR_KINDS, sensor_alerts
from trapnest_api.context import AppContext


class SensorAlertJob:
    """The background job that compares sensors' recent readings with their limits."""

    def __init__(self, context: AppContext) -> None:
        self._context = context
        self._may_have_alerts = True

    def __call__(self) -> None:
        limited = _values_with_limits(self._context.site)
        if not limited and not self._may_have_alerts:
            return  # a site with no limits asks nothing of the database
        places = [(*key, nest) for key, (nest, _) in limited.items()]
        with self._context.database.transaction() as connection:
            alerts: list[Alert] = []
            for readings in queries.recent_readings(connection, places):
                _, value = limited[readings.barn, readings.sensor, readings.name]
                alerts.extend(sensor_alerts(readings, value))
            keep_alerts(connection, SENSOR_KINDS, alerts)
        self._may_have_alerts = bool(limited)


def _values_with_limits(site: Site) -> dict[tuple[str, str, str], tuple[str | None, Value]]:
    """Returns each such value with its sensor's nest, by barn, sensor and name."""
    limited = {}
    for barn in site.barns:
        for sensor in barn.sensors:
            for value in sensor.values:
                if value.low is not None or value.high is not None:
                    limited[barn.id, sensor.id, value.name] = (sensor.nest, value)
    return limited
