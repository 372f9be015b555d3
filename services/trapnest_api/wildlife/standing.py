"""What each barn's guard last said of itself, and the alerts that follow from it."""

import time
from collections.abc import Iterator
from typing import cast

from trapnest.store.alerts import Alert, keep_alerts
from trapnest.topics import Event
from trapnest.zone_messages import GuardState, ZoneState
from trapnest_api.context import AppContext

SILENT_AFTER_S = 35  # it reports every ten seconds
_DETERRENT_ALERTS = {
    "deterrent_stuck": "may still be on, and cannot be switched off. Cut its power",
    "deterrent_unreachable": "cannot be reached, so it cannot fire, and is not known to be off",
    "deterrent_misfired": "did not go on when it was last fired. Check it, then test it",
}
_ZONE_ALERTS = {
    "model": ("zone_model", "its model cannot look. {detail}"),
    "no_looks": ("zone_unseen", "no looks come. Check its camera and the detector"),
    "late": ("zone_late", "its looks come too late to act on. Check the camera's clock, and the load"),
    "ahead": ("zone_ahead", "its looks are dated in the future. Set the camera's clock"),
}
KINDS = (*_DETERRENT_ALERTS, *(kind for kind, _ in _ZONE_ALERTS.values()))
_OPEN = "SELECT subject FROM alerts WHERE ended IS NULL AND kind = ANY(%s)"
_END_THE_UNHEARD = """UPDATE alerts SET ended = now(), revision = revision + 1
    WHERE kind = 'wild_bird' AND ended IS NULL
    AND NOT EXISTS (SELECT FROM sightings_now WHERE id = facts ->> 'sighting' AND NOT "left")"""


class Guards:
    def __init__(self, office: AppContext) -> None:
        self._office = office
        self._heard: dict[str, tuple[GuardState, float]] = {}

    def hear(self, event: Event) -> None:
        before, state = self.state_of(event.barn), cast(GuardState, event.message)
        self._heard[event.barn] = state, time.monotonic()
        if before is None or [*_alerts(event.barn, before)] != [*_alerts(event.barn, state)]:
            self.keep_alerts()

    def state_of(self, barn: str) -> GuardState | None:
        state, heard_s = self._heard.get(barn, (None, 0.0))
        return state if time.monotonic() - heard_s < SILENT_AFTER_S else None

    def keep_alerts(self) -> None:
        """Those of a guard that has fallen silent stay as they are."""
        barns = self._office.site.barns
        states = {barn.id: state for barn in barns if (state := self.state_of(barn.id))}
        silent = {barn.id for barn in barns if barn.zones or barn.deterrents} - states.keys()
        with self._office.database.transaction() as connection:
            connection.execute(_END_THE_UNHEARD)
            subjects = [row["subject"] for row in connection.execute(_OPEN, [list(KINDS)])]
            standing = [alert for barn, state in states.items() for alert in _alerts(barn, state)]
            keep_alerts(connection, KINDS, standing, [each for each in subjects if each.split("/")[0] not in silent])


def _alerts(barn: str, state: GuardState) -> Iterator[Alert]:
    for each in (each for each in state.deterrents if each.fault or each.misfire):
        kind = "deterrent_stuck" if each.stuck else "deterrent_unreachable" if each.fault else "deterrent_misfired"
        text = f"Deterrent {each.id} of {barn} {_DETERRENT_ALERTS[kind]}"
        yield Alert(kind, f"{barn}/{each.id}", text, {"barn": barn, "deterrent": each.id})
    for zone in state.zones:
        if zone.state == "blind" and zone.cause in _ZONE_ALERTS:  # a blind camera has an alert of its own
            yield _zone_alert(barn, zone, *_ZONE_ALERTS[zone.cause])


def _zone_alert(barn: str, zone: ZoneState, kind: str, text: str) -> Alert:
    detail = zone.detail if zone.cause == "model" else ""  # the others' change with every look
    words = f"Zone {zone.id} of {barn} is not guarded: {text.format(detail=detail)}"
    return Alert(kind, f"{barn}/{zone.id}", words, {"barn": barn, "zone": zone.id, "detail": detail})
