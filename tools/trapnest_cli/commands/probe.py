"""`trapnest probe` finds the readers that answer on a line, and shows their raw registers beside the decoded band."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml
from pydantic import ValidationError
from tqdm import tqdm

from trapnest import tags
from trapnest.errors import InputError, ServerError, first_fault
from trapnest.modbus.master import ModbusMaster
from trapnest.modbus.transport import LineDown, ModbusTransport
from trapnest.site import Site, load_site
from trapnest.site.readers import BUILT_IN_PROFILES, JY_L860, MAX_UNIT, ModbusLine, Profile
from trapnest_rfid import scan

_ROW_FORMAT = "{:>4}  {:<10}  {:<9}  {:<24}  {}"
_LAYOUT_FIELDS = {"address", "table", "layout", "offset", "swap_bytes", "byte_order", "reverse_bits", "mode"}
_HIGHEST_ADDRESS = 255  # Modbus reserves the last few, but they may be asked for by name


class ProbeTarget(NamedTuple):
    """A unit to try. It has a nest if the site file says that it is there."""

    unit: int
    profile: Profile
    nest: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("port", nargs="?", help="/dev/ttyUSB0, tcp://host:502 or rtu+tcp://host:port; without it, the site's readers")
    add("--site", type=Path, help="a site file, for its readers and profiles")
    add("--units", default=f"1-{MAX_UNIT}", help="the addresses to try, such as 2 or 1-8,20 (default: all)")
    add("--profile", default=JY_L860.id, help="the kind of reader (default: %(default)s)")
    add("--address", help="read from this register instead of the profile's, such as 0x000E")
    add("--table", help="holding or input registers, instead of the profile's")
    add("--baud", help="of a serial port (default: 19200)")
    add("--parity", help="none, even or odd (default: even)")
    add("--stop-bits", help="1 or 2 (default: 1)")
    add("--timeout", metavar="SECONDS", help="how long a unit may take to answer (default: 0.25)")
    add("--band", metavar="NUMBER", help="the number on a band that lies on a reader: finds the profile that reads it")
    add("--set-mode", action="store_true", help="write the profile's mode, as the service does, to turn the antenna on")


def run(args: argparse.Namespace) -> int:
    site = load_site(args.site) if args.site else None
    band = _parse_band(args.band)
    all_well = True
    for line, targets in _lines_to_probe(args, site):
        try:
            if not _probe_line(line, targets, band, args.set_mode):
                all_well = False
        except LineDown as error:
            if args.port:
                raise ServerError(str(error)) from None
            print(error)  # the site's other lines are still worth probing
            all_well = False
    return 0 if all_well else 1


def _parse_band(text: str | None) -> str | None:
    if not text:
        return None
    try:
        return tags.normalise(text)
    except ValueError as error:
        raise InputError(f"--band: {error}") from None


def _lines_to_probe(args: argparse.Namespace, site: Site | None) -> list[tuple[ModbusLine, list[ProbeTarget]]]:
    if args.port:
        return [_line_from_options(args, site)]
    if site and (lines := list(_lines_of_site(site))):
        return lines
    raise InputError("Name a port such as /dev/ttyUSB0, or give --site a site file that has readers")


def _line_from_options(args: argparse.Namespace, site: Site | None) -> tuple[ModbusLine, list[ProbeTarget]]:
    profiles = site.profiles if site else {profile.id: profile for profile in BUILT_IN_PROFILES}
    named_profile = profiles.get(args.profile.lower())
    if not named_profile:
        raise InputError(f"There is no profile {args.profile!r}. Use {', '.join(profiles)}, or name its file in --site")
    wiring = {"baud": args.baud, "parity": args.parity, "stop_bits": args.stop_bits, "timeout_s": args.timeout}
    overrides = {name: value for name, value in (("address", args.address), ("table", args.table)) if value}
    try:
        line = ModbusLine.model_validate({"id": "probe", "port": args.port, **wiring})
        profile = Profile.model_validate(named_profile.model_dump() | overrides)
    except ValidationError as error:
        raise InputError(first_fault(error)) from None
    return line, [ProbeTarget(unit, profile) for unit in _parse_units(args.units)]


def _lines_of_site(site: Site) -> Iterator[tuple[ModbusLine, list[ProbeTarget]]]:
    """Yields each line that has readers."""
    for barn in site.barns:
        for line in barn.lines:
            targets = [
                ProbeTarget(reader.unit, site.profiles[reader.profile], nest)
                for nest, reader in barn.readers.items()
                if reader.line == line.id
            ]
            if targets:
                yield line, targets


def _parse_units(text: str) -> list[int]:
    return sorted({unit for part in text.split(",") for unit in _parse_unit_range(part)})


def _parse_unit_range(text: str) -> range:
    if bounds := re.fullmatch(r"\s*([0-9]{1,3})\s*(?:-\s*([0-9]{1,3})\s*)?", text):
        first = int(bounds[1])
        last = int(bounds[2] or first)
        if 1 <= first <= last <= _HIGHEST_ADDRESS:
            return range(first, last + 1)
    raise InputError(f"--units: {text!r} is no address from 1 to {_HIGHEST_ADDRESS}. Write them as 2 or 1-8,20")


def _probe_line(line: ModbusLine, targets: list[ProbeTarget], band: str | None, set_mode: bool) -> bool:
    """Returns whether something answered, no nest's reader was silent, and any band that was named was found."""
    with ModbusTransport(line) as transport:
        transport.open()
        master = ModbusMaster(line, transport)
        print(line.port)
        answering = _scan(master, targets, set_mode)
        _print_summary(targets, answering, master.echoes)
        if not answering:
            return False
        if band and not _print_profile_for(band, master, answering):
            return False
    return all(target in answering for target in targets if target.nest)


def _scan(master: ModbusMaster, targets: list[ProbeTarget], set_mode: bool) -> list[ProbeTarget]:
    """Prints a row for each unit that answers or should have, and returns those that do."""
    print(_ROW_FORMAT.format("unit", "nest", "from", "registers", "band"))
    answering = []
    for target in tqdm(targets, unit="unit", leave=False, disable=None):
        answer = scan.examine(master, target.unit, target.profile, set_mode=set_mode)
        leading_cells = (target.unit, target.nest or "-", f"{target.profile.address:#06x}")
        if answer:
            answering.append(target)
            tqdm.write(_ROW_FORMAT.format(*leading_cells, answer.registers, answer.meaning))
        elif target.nest:
            tqdm.write(_ROW_FORMAT.format(*leading_cells, "", "no answer"))
    return answering


def _print_summary(targets: list[ProbeTarget], answering: list[ProbeTarget], adapter_echoes: bool) -> None:
    print(f"{len(answering)} of {len(targets)} units answered.")
    if not answering:
        print("Check the power and the A and B wires, then try another --baud or --parity, or a longer --timeout.")
    if adapter_echoes:
        print("The adapter echoes what it sends. Trapnest allows for that.")
    for name in {target.profile.id for target in answering if not target.profile.verified}:
        print(f"The profile {name} is unverified. Lay a band on a reader and give its number to --band.")


def _print_profile_for(band: str, master: ModbusMaster, targets: list[ProbeTarget]) -> bool:
    """Prints the profile under which a unit shows the band, for the site file, and returns whether there is one."""
    for target in targets:
        if profile := scan.find_profile(master, target.unit, target.profile, band):
            fields = {"id": "my-reader"} | profile.model_dump(include=_LAYOUT_FIELDS, exclude_defaults=True)
            print(f"Unit {target.unit} shows {band} under this profile:\n")
            print(yaml.safe_dump({"reader_profiles": [fields]}, sort_keys=False))
            print("Take the band away and probe again. If it is no longer shown, add `latches: false`.")
            return True
    print(f"No unit shows {band}. Lay it flat on the antenna, and try another --address or --table.")
    return False
