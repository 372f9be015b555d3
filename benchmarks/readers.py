"""Measures the rfid service's CPU and delay with 96 simulated readers, beside a plain loop on pymodbus's client.

python -m benchmarks.readers [--seconds N] [--readers N]
"""

import argparse
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import yaml
from pymodbus import FramerType, ModbusException
from pymodbus.client import ModbusSerialClient, ModbusTcpClient

from benchmarks.resource_usage import own_cpu_s
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import NestState
from trapnest.site.readers import parse_address
from trapnest.topics import Event
from trapnest_host import servers
from trapnest_host.ports import free_port
from trapnest_host.services import service_process
from trapnest_host.supervisor import Supervisor
from trapnest_sim.readers import ANTENNA_ON, PROFILE, TAG, ReaderLine, SimulatedReader
from trapnest_sim.script import band, polygon
from trapnest_sim.serial_line import VirtualSerialLine

READERS_PER_LINE = 32
SITTING_EVERY = 4  # a quarter of the nests hold a goose whose band is known
DEAD_UNITS = (3, 7, 11, 15)  # of the first line
SETTLE_S = 6  # after the service starts, before it is measured
TIMEOUT_S = 30
DELAY_SAMPLES = 12

Lines = dict[str, dict[int, SimulatedReader]]
"""The readers by the port of their line, and by their unit."""


def nest_of(line: int, unit: int) -> str:
    return f"n{line}-{unit}"


def put_on_antenna(reader: SimulatedReader, tag: str | None) -> None:
    reader.band = lambda: tag


@contextmanager
def reader_lines(kind: str, count: int) -> Iterator[Lines]:
    """Serves so many full lines of one kind: serial, rtu+tcp or tcp."""
    lines: Lines = {}
    with ExitStack() as stack:
        for line in range(count):
            readers = {unit: SimulatedReader(mode=ANTENNA_ON) for unit in range(1, READERS_PER_LINE + 1)}
            for unit in range(SITTING_EVERY, READERS_PER_LINE + 1, SITTING_EVERY):
                put_on_antenna(readers[unit], band(line, unit))
            if kind == "serial":
                cable = stack.enter_context(VirtualSerialLine())
                master_port = cable.master_port
                units_port = cable.units_port
            else:
                master_port = f"{kind}://127.0.0.1:{free_port()}"
                units_port = master_port
            stack.enter_context(ReaderLine(units_port, readers))
            lines[master_port] = readers
        yield lines


def write_site(path: Path, lines: Lines) -> Path:
    line_documents = [{"id": f"l{line}", "port": port, "parity": "none"} for line, port in enumerate(lines)]
    cameras = []
    for line, readers in enumerate(lines.values()):
        cameras.append({"id": f"c{line}", "nests": [_nest_document(line, unit) for unit in readers]})
    barn = {"id": "north", "lines": line_documents, "cameras": cameras}
    path.write_text(yaml.safe_dump({"timezone": "UTC", "reader_profiles": [PROFILE], "barns": [barn]}))
    return path


def _nest_document(line: int, unit: int) -> dict[str, object]:
    reader = {"line": f"l{line}", "unit": unit, "profile": PROFILE["id"]}
    return {"id": nest_of(line, unit), "polygon": polygon(0), "reader": reader}


def nest_state(nest: str, occupied: bool) -> Event:
    return Event(topics.STATE, "north", nest, NestState(time=datetime.now(UTC), occupied=occupied))


def count_requests(lines: Lines) -> int:
    return sum(reader.requests for readers in lines.values() for reader in readers.values())


def delays_s(bus: Bus, reader: SimulatedReader, nest: str) -> list[float]:
    """Returns the times from a band reaching the antenna of a newly occupied nest until it is on the bus."""
    delays = []
    for number in range(DELAY_SAMPLES):
        put_on_antenna(reader, None)
        bus.publish([nest_state(nest, False), nest_state(nest, True)])
        time.sleep(0.3 + number * 0.043)  # so that the band comes at every point between two polls
        tag = band(9999, number)
        put_on_antenna(reader, tag)
        presented_s = time.monotonic()
        while not any(getattr(event.message, "tag", None) == tag for event in bus.receive(1)):
            if time.monotonic() - presented_s > TIMEOUT_S:
                raise SystemExit(f"No band reached the bus in {TIMEOUT_S} s")
        delays.append(time.monotonic() - presented_s)
    return delays


def measure_service(lines: Lines, seconds: float, folder: Path) -> tuple[float, float]:
    """Returns the service's share of a core and its requests a second, and prints its delays."""
    with Supervisor(folder / "logs") as supervisor:
        broker = servers.broker(folder / "broker", servers.Login())
        redis = servers.state_redis(folder / "redis", servers.Login())
        supervisor.start(broker.process, redis.process)
        with Bus(broker.url, "benchmark", [topics.TAG.filter()]) as bus:
            for line, readers in enumerate(lines.values()):
                bus.publish(nest_state(nest_of(line, unit), unit % SITTING_EVERY == 0) for unit in readers)
            site = write_site(folder / "site.yaml", lines)
            requests_before = count_requests(lines)
            supervisor.start(service_process("rfid", {"mqtt_url": broker.url, "redis_url": redis.url, "site": site}))
            supervisor.wait_until(lambda: count_requests(lines) > requests_before, "rfid")
            time.sleep(SETTLE_S)
            process = psutil.Process(supervisor.pids["rfid"])
            cpu_before_s = own_cpu_s(process)
            requests_before = count_requests(lines)
            time.sleep(seconds)
            core_share = (own_cpu_s(process) - cpu_before_s) / seconds
            request_rate = (count_requests(lines) - requests_before) / seconds
            print_delays(bus, lines)
    return core_share, request_rate


def print_delays(bus: Bus, lines: Lines) -> None:
    """Prints the delay of the first reader, before and after some others on its line lose their power."""
    first_line = next(iter(lines.values()))
    for dead in ((), DEAD_UNITS):
        for unit in dead:
            first_line[unit].cut_power()
        delays = delays_s(bus, first_line[1], nest_of(0, 1))
        print(f"  band to bus, {len(dead)} dead: median {median(delays):.2f} s, worst {max(delays):.2f} s")


def plain_client(port: str) -> ModbusSerialClient | ModbusTcpClient:
    kind, host_or_path, number = parse_address(port)
    if kind == "serial":
        return ModbusSerialClient(host_or_path)
    return ModbusTcpClient(host_or_path, port=number, framer=FramerType.SOCKET if kind == "tcp" else FramerType.RTU)


def plain_round_s(port: str, rounds: int) -> tuple[float, float]:
    """Returns the CPU time and the wall time of one round of a line's readers, with pymodbus's defaults."""
    with plain_client(port) as client:
        cpu_s = time.thread_time()
        wall_s = time.monotonic()
        for unit in list(range(1, READERS_PER_LINE + 1)) * rounds:
            with suppress(ModbusException):
                client.read_holding_registers(TAG, count=4, device_id=unit)
        return (time.thread_time() - cpu_s) / rounds, (time.monotonic() - wall_s) / rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--readers", type=int, default=96, help=f"a multiple of {READERS_PER_LINE}")
    parser.add_argument("--kinds", nargs="+", default=["serial", "rtu+tcp", "tcp"])
    args = parser.parse_args()
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    for kind in args.kinds:
        with reader_lines(kind, args.readers // READERS_PER_LINE) as lines, TemporaryDirectory() as folder:
            print(f"{kind}, {len(lines) * READERS_PER_LINE} simulated readers")
            plain = sum(plain_round_s(port, 20)[0] for port in lines)
            ours, rate = measure_service(lines, args.seconds, Path(folder))
            print(f"  rfid service: {ours:.2%} of a core, {rate:.0f} requests a second")
            print(f"  pymodbus asking each once a second, with no MQTT: {plain:.2%}; ours is {ours / plain:.2f} of it")
    with reader_lines("rtu+tcp", 1) as lines:
        [(port, readers)] = lines.items()
        readers[DEAD_UNITS[0]].cut_power()
        print(f"pymodbus's defaults with 1 dead reader: {plain_round_s(port, 1)[1]:.1f} s for a round")


if __name__ == "__main__":
    main()
