"""Raises and ends the alerts about cameras, readers and the pictures of nests."""

import time

from trapnest.store.alerts import Alert, keep_alerts
from trapnest_api.alerts.signs import DEVICE_KINDS, PICTURE_KINDS, device_alert, picture_alert
from trapnest_api.context import AppContext
from trapnest_api.database import Connection
from trapnest_api.queries import SILENT_AFTER_S

PATIENCE_S = 60  # a camera restarts, or an office comes back and hears its first heartbeats, within this


class DeviceWatch:
    def __init__(self, office: AppContext) -> None:
        self._office = office
        self._down_since_s: dict[tuple[str, str, str], float] = {}

    def __call__(self) -> None:
        site, now_s = self._office.site, time.monotonic()
        devices = {("camera", barn.id, camera.id) for barn in site.barns for camera in barn.cameras}
        devices |= {("reader", barn.id, nest.id) for barn in site.barns for nest in barn.nests}
        with self._office.database.transaction() as connection:
            rows = connection.execute(
                """SELECT kind, barn, device, coalesce(CASE WHEN NOT ok THEN detail END, reason, '') AS detail,
                    coalesce(date_part('epoch', now() - start), 0) AS blind_s,
                    EXISTS (SELECT FROM alerts a WHERE ended IS NULL AND subject = barn || '/' || device
                        AND a.kind = ANY(%s)) AS raised
                FROM devices
                FULL JOIN (SELECT * FROM gaps WHERE "end" IS NULL AND NOT retracted AND nest IS NULL) g
                    USING (barn, kind, device)
                WHERE NOT ok OR heard < now() - make_interval(secs => %s) OR ok IS NULL""",
                [list(DEVICE_KINDS), SILENT_AFTER_S],
            )
            down = {key: row for row in rows if (key := (row["kind"], row["barn"], row["device"])) in devices}
            self._down_since_s = {key: self._down_since_s.get(key, now_s) for key in down}
            standing = [
                device_alert(*key, row["detail"])
                for key, row in down.items()
                if row["raised"] or max(row["blind_s"], now_s - self._down_since_s[key]) >= PATIENCE_S
            ]
            keep_alerts(connection, DEVICE_KINDS, standing)
            working = {(barn, device) for kind, barn, device in devices - down.keys() if kind == "camera"}
            keep_alerts(connection, PICTURE_KINDS, _picture_alerts(connection, working))


def _picture_alerts(connection: Connection, cameras: set[tuple[str, str]]) -> list[Alert]:
    """For the nests of these cameras that have been unknown for some time. A moved camera has one for all its nests."""
    rows = connection.execute(
        """SELECT barn, device, nest, fault FROM gaps
        WHERE "end" IS NULL AND NOT retracted AND nest IS NOT NULL AND start <= now() - make_interval(secs => %s)""",
        [PATIENCE_S],
    )
    alerts = [picture_alert(**row) for row in rows if (row["barn"], row["device"]) in cameras]
    return list({(alert.kind, alert.subject): alert for alert in alerts}.values())
