"""Reads from Postgres the present state that Home Assistant shows."""

from collections import defaultdict
from datetime import datetime, time, tzinfo

from trapnest.store.schema import Connection
from trapnest_connector.home_assistant.discovery import FarmSnapshot, NestSnapshot

_NESTS = "SELECT barn, nest, occupied, tag, eggs FROM nest_states"
_DEVICES = "SELECT barn, kind, device, working FROM reports.devices"
_EGGS_SINCE = "SELECT barn, basis, sum(eggs) FROM visits WHERE start >= %s AND eggs > 0 AND NOT retracted GROUP BY 1, 2"


def read_snapshot(connection: Connection, zone: tzinfo) -> FarmSnapshot:
    midnight = datetime.combine(datetime.now(zone), time(), zone)
    nests = {(barn, nest): NestSnapshot(*state) for barn, nest, *state in connection.execute(_NESTS)}
    working = {(barn, kind, device): works for barn, kind, device, works in connection.execute(_DEVICES)}
    eggs_today: dict[str, dict[str, int]] = defaultdict(dict)
    for barn, basis, eggs in connection.execute(_EGGS_SINCE, [midnight]):
        eggs_today[barn][basis] = eggs
    return FarmSnapshot(nests, working, eggs_today, midnight.isoformat())
