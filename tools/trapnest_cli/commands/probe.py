"""`trapnest probe`: which readers answer on a line, and their raw registers beside the decoded band."""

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
from trapnest.modbus.master import Master
from trapnest.modbus.transport import LineDown, Transport
from trapnest.site import Site, load_site
from trapnest.site.readers import BUILT_IN_PROFILES, JY_L860, MAX_UNIT, ModbusLine, Profile
from trapnest_rfid import scan

_ROW = "{:>4}  {:<10}  {:<9}  {:<24}  {}"
_LAYOUT_FIELDS = {"address", "table", "layout", "offset", "swap_bytes", "byte_order", "reverse_bits", "mode"}


class Target(NamedTuple):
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
    try:
        band = tags.normalise(args.band) if args.band else None
    except ValueError as error:
        raise InputError(f"--band: {error}") from None
    lines = [_given_line(args, site)] if args.port else list(_site_lines(site))
    if not lines:
        raise InputError("Name a port such as /dev/ttyUSB0, or give --site a site file that has readers")
    well = True
    for line, targets in lines:
        try:
            well &= _probe(line, targets, band, args.set_mode)
        except LineDown as fault:
            if args.port:
                raise ServerError(str(fault)) from None
            print(fault)
            well = False
    return 0 if well else 1


def _given_line(args: argparse.Namespace, site: Site | None) -> tuple[ModbusLine, list[Target]]:
    profiles = site.profiles if site else {profile.id: profile for profile in BUILT_IN_PROFILES}
    if not (base := profiles.get(args.profile.lower())):
        raise InputError(f"There is no profile {args.profile!r}. Use {', '.join(profiles)}, or name its file in --site")
    wiring = {"baud": args.baud, "parity": args.parity, "stop_bits": args.stop_bits, "timeout_s": args.timeout}
    place = {name: value for name in ("address", "table") if (value := getattr(args, name))}
    try:
        line = ModbusLine.model_validate({"id": "probe", "port": args.port, **wiring})
        profile = Profile.model_validate(base.model_dump() | place)
    except ValidationError as error:
        raise InputError(first_fault(error)) from None
    return line, [Target(unit, profile) for unit in _units(args.units)]


def _site_lines(site: Site | None) -> Iterator[tuple[ModbusLine, list[Target]]]:
    for barn in site.barns if site else ():
        for line in barn.lines:
            wired = [(nest, reader) for nest, reader in barn.readers.items() if reader.line == line.id]
            if site and wired:
                yield line, [Target(reader.unit, site.profiles[reader.profile], nest) for nest, reader in wired]


def _units(text: str) -> list[int]:
    units: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,3})\s*(?:-\s*([0-9]{1,3})\s*)?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= 255:
            raise InputError(f"--units: {part!r} is no address from 1 to 255. Write them as 2 or 1-8,20")
        units.update(range(int(span[1]), int(span[2] or span[1]) + 1))
    return sorted(units)


def _probe(line: ModbusLine, targets: list[Target], band: str | None, set_mode: bool) -> bool:
    """Whether something answered, no nest's reader was silent, and any band that was named was found."""
    with Transport(line) as wire:
        wire.open()
        master = Master(line, wire)
        print(f"{line.port}\n{_ROW.format('unit', 'nest', 'from', 'registers', 'band')}")
        answering = []
        for target in tqdm(targets, unit="unit", leave=False, disable=None):
            if finding := scan.examine(master, target.unit, target.profile, set_mode=set_mode):
                answering.append(target)
            if finding or target.nest:
                columns = target.unit, target.nest or "-", f"{target.profile.address:#06x}"
                tqdm.write(_ROW.format(*columns, *(finding or ("", "no answer"))))
        _sum_up(targets, answering, master.echoes)
        found = not band or not answering or _show_profile(master, answering, band)
    return found and bool(answering) and all(target in answering for target in targets if target.nest)


def _sum_up(targets: list[Target], answering: list[Target], echoes: bool) -> None:
    print(f"{len(answering)} of {len(targets)} units answered.")
    if not answering:
        print("Check the power and the A and B wires, then try another --baud or --parity, or a longer --timeout.")
    if echoes:
        print("The adapter echoes what it sends. Trapnest allows for that.")
    for name in {target.profile.id for target in answering if not target.profile.verified}:
        print(f"The profile {name} is unverified. Lay a band on a reader and give its number to --band.")


def _show_profile(master: Master, targets: list[Target], band: str) -> bool:
    for target in targets:
        if profile := scan.find_profile(master, target.unit, target.profile, band):
            fields = {"id": "my-reader"} | profile.model_dump(include=_LAYOUT_FIELDS, exclude_defaults=True)
            print(f"Unit {target.unit} shows {band} under this profile:\n")
            print(yaml.safe_dump({"reader_profiles": [fields]}, sort_keys=False))
            print("Take the band away and probe again. If it is no longer shown, add `latches: false`.")
            return True
    print(f"No unit shows {band}. Lay it flat on the antenna, and try another --address or --table.")
    return False
