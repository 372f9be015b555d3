"""Gives the demo a simulated horn, which sounds when a goose is seen in the aisle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from trapnest.atomic_file import atomic_write
from trapnest_host.ports import free_port
from trapnest_sim.readers import ReaderLine
from trapnest_sim.relays import SimulatedRelay
from trapnest_sim.script import SILL_Y

_AISLE_TOP_Y = SILL_Y + 0.1  # clear of a goose who stands at a sill
_AISLE = [[0, _AISLE_TOP_Y], [1, _AISLE_TOP_Y], [1, 1], [0, 1]]


@contextmanager
def simulated_alarm(site_file: Path) -> Iterator[None]:
    """Adds a guarded zone and a horn to the site file, and serves the horn's relay until the block ends."""
    port = f"tcp://127.0.0.1:{free_port()}"
    site = yaml.safe_load(site_file.read_text())
    barn = site["barns"][0]
    barn["lines"].append({"id": "relays", "port": port, "timeout_s": 1})
    barn["deterrents"] = [{"id": "horn", "modbus": {"line": "relays", "coil": 0}, "cooldown_s": 60}]
    barn["cameras"][0]["zones"] = [{"id": "aisle", "polygon": _AISLE, "species": ["bird"], "deterrents": ["horn"]}]
    with atomic_write(site_file) as file:
        file.write(yaml.safe_dump(site, sort_keys=False).encode())
    with ReaderLine(port, {1: SimulatedRelay()}):
        yield
