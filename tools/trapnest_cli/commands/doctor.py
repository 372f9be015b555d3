"""`trapnest doctor`: checks each camera, nest, reader, server and clock, and says what to do."""

import secrets
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import cast

import psycopg

from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import InputError, ServerError, TrapnestError, redact
from trapnest.messages import SiteConfig
from trapnest.site import Site, load_site
from trapnest.site.parts import site_from
from trapnest_cli.checkup import Finding, devices, pictures, servers
from trapnest_host.presence import ServicePresence
from trapnest_host.running import Settings, add_data_argument, find_settings
from trapnest_host.services import places_of

AT_ONCE = 16  # cameras


def add_arguments(parser: ArgumentParser) -> None:
    add_data_argument(parser, required=False)
    parser.add_argument("--site", type=Path, help="a site file; alone, its devices are tried with nothing running")


def run(args: Namespace) -> int:
    if not (args.data or args.site):
        raise InputError("Give --data for a site that is running, or --site to try its cameras and readers")
    verdicts: Counter[str] = Counter()
    for verdict, subject, seen, cure in _findings(args):
        verdicts[verdict] += 1
        print(redact(f"{verdict:4}  {subject}: {seen}" + f"\n      -> {cure}." * bool(cure)), flush=True)
    print(f"{verdicts['ok']} well, {verdicts['warn']} to look at, {verdicts['FAIL']} to put right.")
    return 1 if verdicts["FAIL"] else 0


def _findings(args: Namespace) -> Iterator[Finding]:
    settings = find_settings(args.data)
    yield from servers.check_machine(args.data or args.site.parent)
    if args.data and not settings:
        yield Finding("FAIL", "trapnest", f"is not running on {args.data}", "Start it with `trapnest up`")
    if "POSTGRES_URL" in settings:
        yield from servers.check_postgres(settings["POSTGRES_URL"])
    for name in ("redis", "pixels"):
        if url := settings.get(f"{name.upper()}_URL"):
            yield from servers.check_redis(name, url)
    site_file = args.site or (Path(settings["SITE"]) if "SITE" in settings else None)
    try:
        if settings:
            yield from _on_the_bus(settings)
    except TrapnestError as error:
        yield Finding("FAIL", "broker", str(error), "Read its log: logs/mosquitto.log, or `docker compose logs broker`")
        if not site_file:
            return
    try:
        if site := load_site(site_file) if site_file else settings and _site_from_the_office(settings):
            yield Finding("ok", "site", f"has {sum(len(barn.nests) for barn in site.barns)} nests")
            yield from _devices(site, site_file.parent if site_file else Path(), settings)
    except InputError as error:
        yield Finding("FAIL", "site", str(error), "Put that right, and run the doctor again")


def _on_the_bus(settings: Settings) -> Iterator[Finding]:
    with ServicePresence(settings["MQTT_URL"]) as attendance:
        yield Finding("ok", "broker", "answers")
        yield from servers.check_services(settings, attendance.earlier | attendance.online())
    if "OFFICE" in settings:
        yield servers.check_link(settings)


def _site_from_the_office(settings: Settings) -> Site | None:
    with Bus(settings["MQTT_URL"], f"doctor-{secrets.token_hex(4)}", [topics.CONFIG.filter()], announce=False) as bus:
        if not (events := bus.receive(2)):
            raise InputError("The office has not described this barn. Check the link, and the barn's name")
    return site_from({event.barn: cast(SiteConfig, event.message) for event in events}, settings.get("SITE_KEY"))


def _devices(site: Site, folder: Path, settings: Settings) -> Iterator[Finding]:
    readers = {("reader", barn.id, nest) for barn in site.barns for nest in barn.readers}
    pulses, faults = {}, {}
    with suppress(ServerError, psycopg.Error):  # said already
        if "POSTGRES_URL" in settings:
            pulses = devices.recorded_pulses(settings["POSTGRES_URL"])
            faults = pictures.recorded_faults(settings["POSTGRES_URL"])
        elif settings:
            pulses = devices.heard_pulses(settings["MQTT_URL"], readers)
    cameras = [(barn.id, camera) for barn in site.barns for camera in barn.cameras]
    near = [(barn, camera) for barn, camera in cameras if camera.source and "barn" in places_of(settings)]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for findings in threads.map(lambda pair: devices.try_camera(pair[0], pair[1], folder), near):
            yield from (finding for finding in findings if finding.subject not in faults)
    yield from faults.values()
    for barn_id, camera in cameras:
        if (barn_id, camera) not in near:
            place = "camera", barn_id, camera.id
            yield devices.judge(place, pulses.get(place), ours=bool(camera.source))
    if settings:
        yield from (devices.judge(place, pulses.get(place), ours=True) for place in sorted(readers))
    else:
        yield from (found for barn in site.barns for line in barn.lines for found in devices.try_line(site, barn, line))
