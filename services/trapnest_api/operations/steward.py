"""Once a minute, looks at the disk and the clocks, and turns what services complain of into alerts."""

import logging
import time
from typing import cast

from trapnest.clocks import WRONG_S, ClockSkewDetector
from trapnest.disk import DiskSpace, measure_disk
from trapnest.messages import ServiceProblem, ServiceStatus
from trapnest.store.alerts import Alert, keep_alerts
from trapnest.topics import Event
from trapnest_api.context import AppContext
from trapnest_api.database import Query

log = logging.getLogger(__name__)

KINDS = ("disk_filling", "wrong_clock", "service_down")
OFFICE = "office"
DOWN_AFTER_S = 50  # it has been started again several times by now
SETTLE_S = 150  # after a start, clocks take two rounds to judge

# A barn is as wrong as its least wrong device; the counter reports single devices.
_BARN_CLOCKS = """SELECT DISTINCT ON (barn) barn, date_part('epoch', time - heard) AS lead_s FROM devices
    WHERE heard > now() - interval '1 minute' AND ok ORDER BY barn, abs(date_part('epoch', time - heard))"""
_SHED = """
    DELETE FROM pictures WHERE id IN (
        SELECT id FROM (
            SELECT id, sum(octet_length(jpeg)) OVER (ORDER BY id DESC) AS newer,
                sum(octet_length(jpeg)) OVER () AS total
            FROM pictures
        ) AS running WHERE newer > least(total / 2, %s)
        EXCEPT (SELECT DISTINCT ON (barn, nest) id FROM pictures WHERE clear ORDER BY barn, nest, time DESC))"""


class Steward:
    def __init__(self, office: AppContext) -> None:
        self._office = office
        self._clocks = ClockSkewDetector()
        self._began_s = time.monotonic()
        self._down_since_s: dict[str, float] = {}
        self.statuses: dict[str, ServiceStatus] = {}

    def hear(self, event: Event) -> None:
        name, status = event.device, cast(ServiceStatus, event.message)
        self.statuses = self.statuses | {name: status}
        if status.online:
            self._down_since_s.pop(name, None)
        else:
            self._down_since_s.setdefault(name, time.monotonic())

    def make_round(self) -> None:
        troubles = [trouble for status in self.statuses.values() if status.online for trouble in status.troubles]
        if (disk := measure_disk(self._office.data)).filling:
            troubles.append(ServiceProblem(kind="disk_filling", subject=OFFICE, amount=round(disk.free_mb, -1)))
            self._shed_pictures(disk)
        standing = [*map(_alert, troubles + self._barn_clocks()), *self._absences()]
        settled = time.monotonic() - self._began_s > SETTLE_S
        with self._office.database.transaction() as connection:
            keep_alerts(connection, KINDS if settled else ["disk_filling"], standing)

    def down(self) -> list[str]:
        """Workers come and go, so a detector is down only if all in its barn are. The trainer runs on demand."""
        up = {_post(name) for name, status in self.statuses.items() if status.online}
        barns = {barn.id for barn in self._office.site.barns}
        return sorted(
            post
            for post in {_post(name) for name in self.statuses} - up - {"trainer"}
            if (barn := post.partition("-")[2]) in barns or not barn
        )

    def _absences(self) -> list[Alert]:
        lasting = {
            _post(n) for n, since_s in [*self._down_since_s.items()] if time.monotonic() - since_s > DOWN_AFTER_S
        }
        text = "The service {} is not running. See its log, or run `trapnest doctor`."
        return [Alert("service_down", n, text.format(n), {"service": n}) for n in self.down() if n in lasting]

    def _barn_clocks(self) -> list[ServiceProblem]:
        self._clocks.leads_s |= {
            row["barn"]: row["lead_s"] for row in self._office.database.rows(Query(_BARN_CLOCKS, {}))
        }
        wrong = {barn: lead_s for barn, lead_s in self._clocks.steady().items() if abs(lead_s) > WRONG_S}
        return [ServiceProblem(kind="wrong_clock", subject=barn, amount=lead_s) for barn, lead_s in wrong.items()]

    def _shed_pictures(self, disk: DiskSpace) -> None:
        """The older half goes. Only rewriting the table gives its space to the records, and that needs room too."""
        with self._office.database.pool.connection() as connection:
            if shed := connection.execute(_SHED, [int(disk.free_mb * 1e6 / 4)]).rowcount:
                connection.execute("VACUUM FULL pictures")
                log.warning("Dropped the %d oldest pictures, since only %.0f MB of disk were free", shed, disk.free_mb)


def _post(name: str) -> str:
    return name.rpartition("-")[0] if name.startswith("detector-") else name


def _alert(trouble: ServiceProblem) -> Alert:
    place = trouble.subject
    if trouble.kind == "disk_filling":
        text = f"The disk of {place} has {trouble.amount:.0f} MB left. Free some space; old pictures go first."
        return Alert(trouble.kind, place, text, {"place": place, "megabytes": round(trouble.amount)})
    minutes = round(trouble.amount / 60)
    text = f"The clock of {place} is out by {minutes:+d} minutes. Set it, and give it a time server."
    return Alert(trouble.kind, place, text, {"place": place, "minutes": f"{minutes:+d}"})
