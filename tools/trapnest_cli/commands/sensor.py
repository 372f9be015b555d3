"""`trapnest sensor`: logins for sensors, each limited to its own topics."""

import json
import secrets
import shlex
from argparse import ArgumentParser, Namespace
from typing import cast
from urllib.parse import quote, urlsplit

import httpx

from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import InputError, ServerError
from trapnest.messages import SiteConfig
from trapnest.site import Barn
from trapnest.site.feed import SETTLE_S
from trapnest.site.parts import site_from
from trapnest_host import sensors
from trapnest_host.running import Settings, add_data_argument, settings_of

HEAR_S = 5
_WILDCARDS = ("+", "#")


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = actions.add_parser("add", help="issue a login, in place of any that the sensor had")
    listing = actions.add_parser("list", help="show the logins and their topics")
    revoke = actions.add_parser("revoke", help="take a login away; the readings stay")
    for action in (add, revoke):
        action.add_argument("name", help="such as climate or scale-n01")
        action.add_argument("--barn", help="needed where the site has several")
    add.add_argument("--nest", help="the nest that it is at (default: where it was, or the barn as a whole)")
    add.add_argument(
        "--topic",
        action="append",
        default=[],
        help="for a device with topics of its own, such as 'zigbee2mqtt/#'; it may be repeated",
    )
    for action in (add, listing, revoke):
        add_data_argument(action)


def run(args: Namespace) -> None:
    if args.action == "list":
        lines = [f"{login}  {' '.join(grant.write)}" for login, grant in sensors.listed(args.data).items()]
        print("\n".join(lines) or "No sensor has a login. Issue one with `trapnest sensor add`.")
    elif args.action == "revoke":
        sensors.revoke(args.data, login := _issued_login(args))
        print(f"{login} can no longer connect.")
    else:
        _add(args)


def _issued_login(args: Namespace) -> str:
    if args.barn:
        return f"{args.barn}.{args.name}"
    logins = [login for login in sensors.listed(args.data) if f".{login}".endswith(f".{args.name}")]
    if len(logins) > 1:
        raise InputError(f"That may be {' or '.join(logins)}. Say which with --barn")
    return logins[0] if logins else str(args.name)


def _add(args: Namespace) -> None:
    settings = settings_of(args.data)
    barn = _barn(settings, args.barn)
    own = topics.SENSOR.topic(barn.id, args.name)
    try:
        topics.route(own)
    except topics.MalformedMessage:
        raise InputError(f"{args.name[:80]!r} cannot name a sensor. Use letters, digits, '-' and '_'") from None
    for topic in args.topic:
        if topic.partition("/")[0] in ("trapnest", *_WILDCARDS):
            raise InputError(f"{topic} would reach Trapnest's own topics. Give the device's, such as 'tele/climate/#'")
    known = next((sensor for sensor in barn.sensors if sensor.id == args.name), None)
    if (args.nest and args.nest != (known and known.nest)) or not (known or args.topic):
        _place(settings, barn, args.name, args.nest)
    mapped = [*args.topic, *sorted(known.topics if known else ())]
    url = sensors.issue(args.data, f"{barn.id}.{args.name}", mapped or [own], args.topic)
    _explain(url, settings, mapped or [own], own=not mapped)


def _barn(settings: Settings, named: str | None) -> Barn:
    """As the broker has it, since a barn's box has no database."""
    configs: dict[str, SiteConfig] = {}
    with Bus(settings["MQTT_URL"], f"sensor-{secrets.token_hex(4)}", [topics.CONFIG.filter()], announce=False) as bus:
        while events := bus.receive(SETTLE_S if configs else HEAR_S):
            configs |= {event.barn: cast(SiteConfig, event.message) for event in events}
    if not (site := site_from(configs, None)):
        raise ServerError("The office has not described any barn to this broker yet. Is its api running?")
    if not named and len(site.barns) > 1:
        raise InputError(f"Say which barn with --barn: {', '.join(barn.id for barn in site.barns)}")
    return site.barn(named) if named else site.barns[0]


def _place(settings: Settings, barn: Barn, name: str, nest: str | None) -> None:
    if nest and nest not in barn.camera_of:
        raise InputError(f"Barn {barn.id} has no nest {nest!r}. Its nests are: {', '.join([*barn.camera_of][:20])}")
    if not (settings.get("TOKEN") and settings.get("API")):
        if nest:
            entry = f"{{id: {name}, nest: {nest}}}"
            raise InputError(f"Only the office changes the site. Add {entry} to this barn's 'sensors' there first")
        return
    path = f"{settings['API']}/api/v1/site/barns/{quote(barn.id)}/sensors/{quote(name)}"
    login = {"Authorization": f"Bearer {settings['TOKEN']}"}
    try:
        answer = httpx.put(path, json={"nest": nest}, headers=login, trust_env=False, timeout=30)
    except httpx.HTTPError as error:
        raise ServerError(f"Cannot reach the api at {settings['API']}: {error}. Is it running?") from None
    if not answer.is_success:
        raise InputError(f"The office refused the sensor: {answer.text[:300]}")


def _explain(url: str, settings: Settings, allowed: list[str], *, own: bool) -> None:
    login = urlsplit(url)
    host, port, user, password = (str(part) for part in (login.hostname, login.port, login.username, login.password))
    listening = settings.get("SENSOR_HOST") or settings.get("API_HOST", host)
    host = host if listening == "0.0.0.0" else listening
    reach = {
        "0.0.0.0": "this machine's address on the farm's network",
        "127.0.0.1": "this machine only; TRAPNEST_SENSOR_HOST=0.0.0.0 opens it to the farm's network",
    }
    print(f"Broker    {reach.get(listening, listening)}\nPort      {port}")
    print(f"User      {user}\nPassword  {password}  (shown only now)")
    print(f"Topic     {', '.join(allowed)}\n\nTry it, and look at the Sensors page:\n")
    topic = "/".join("test" if level in _WILDCARDS else level for level in allowed[0].split("/"))
    message = json.dumps({"temperature": 18.5})
    words = ["-h", host, "-p", port, "-u", user, "-P", password, "-V", "5", "-q", "1", "-t", topic, "-m", message]
    print(f"  mosquitto_pub {shlex.join(words)}")
    if not own:
        print("\nOnly the topics and values that the site file maps are recorded; see docs/guides/sensors.md.")
