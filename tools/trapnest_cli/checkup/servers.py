"""The servers, the services, the disk and this machine's clock."""

import ctypes
import secrets
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import psycopg
from redis import Redis, RedisError, ResponseError

from trapnest import store
from trapnest.bus import Bus
from trapnest.disk import measure_disk
from trapnest.errors import ServerError
from trapnest.messages import ServiceStatus
from trapnest_cli.checkup import Finding
from trapnest_host.running import Settings
from trapnest_host.services import SERVICES, places_of, services_in

SKEW_S = 5  # beyond this, a band's read and a camera's look may be put in the wrong order
LINK_STATE = "$SYS/office"
_TIME_ERROR = 5  # adjtimex's answer while no time server sets the clock
_ITS_LOG = "Read its log: logs/{0}.log in the data folder, or `docker compose logs {0}`"


def check_postgres(url: str) -> Iterator[Finding]:
    try:
        with store.connect(url) as connection:
            query = "SELECT date_part('epoch', now()), current_setting('fsync'), current_setting('synchronous_commit')"
            now_s, *safety = next(connection.execute(query))
    except (ServerError, psycopg.Error) as error:
        yield Finding("FAIL", "postgres", str(error), _ITS_LOG.format("postgres"))
        return
    if "off" in safety:
        yield Finding("FAIL", "postgres", "A power cut would lose visits", "Turn on fsync and synchronous_commit")
    else:
        yield Finding("ok", "postgres", "answers, and saves before it does")
    if abs(lead_s := now_s - time.time()) > SKEW_S:
        yield Finding("FAIL", "postgres's clock", f"is out by {lead_s:+.0f} s", "Give both machines one time server")


def check_redis(name: str, url: str) -> Iterator[Finding]:
    settings: dict[str, str] = {}
    try:
        with Redis.from_url(url, socket_timeout=5, retry=None, decode_responses=True) as redis:
            waiting = sum(redis.hlen(key) for key in redis.scan_iter("*:outbox", 1000))
            with suppress(ResponseError):  # a hosted Redis may not say
                settings = cast(dict[str, str], redis.config_get("*"))
    except (RedisError, ValueError) as error:
        yield Finding("FAIL", name, str(error), _ITS_LOG.format(name))
        return
    safe = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} if name == "redis" else {}
    if unsafe := [f"{key} {value}" for key, value in safe.items() if settings.get(key, value) != value]:
        yield Finding("FAIL", name, "A power cut could lose visits", f"Set {', '.join(unsafe)}")
    else:
        yield Finding("ok", name, "answers" + f"; {waiting} records wait for the recorder" * bool(waiting))


def check_link(settings: Settings) -> Finding:
    with Bus(settings["MQTT_URL"], f"doctor-{secrets.token_hex(4)}", [LINK_STATE], announce=False) as bus:
        if [message.payload for message in bus.receive_raw(2)][-1:] == [b"1"]:
            return Finding("ok", "link", f"reaches the office at {settings['OFFICE']}")
    cure = "Check the cable, and that the office's TRAPNEST_BARN_KEYS has this barn's key. Records are kept meanwhile"
    return Finding("FAIL", "link", f"The office at {settings['OFFICE']} does not answer", cure)


def check_services(settings: Settings, statuses: dict[str, ServiceStatus]) -> Iterator[Finding]:
    for service in services_in(*places_of(settings)):
        online = [status for name, status in statuses.items() if name.partition("-")[0] == service and status.online]
        if online:
            yield Finding("ok", service, online[0].detail or "running")
        elif SERVICES[service].stage:
            yield Finding("FAIL", service, "is not running", _ITS_LOG.format(service))
    for name, status in statuses.items():
        if status.online and status.rejected:
            yield Finding("warn", name, f"has set aside {status.rejected} messages", "The Sensors page says why")
        for kind, subject, amount in ((t.kind, t.subject, t.amount) for t in status.troubles if status.online):
            if kind == "wrong_clock":
                yield Finding("FAIL", f"clock of {subject}", f"is out by {amount:+.0f} s", "Give it a time server")
            else:
                yield Finding("FAIL", f"disk of {subject}", f"has {amount:.0f} MB left", "Free some space")


def check_machine(folder: Path) -> Iterator[Finding]:
    disk = measure_disk(folder)
    cure = "Free some space, or lower TRAPNEST_PICTURE_MB" * disk.filling
    yield Finding("FAIL" if disk.filling else "ok", "disk", f"has {disk.free_mb / 1000:.1f} GB free", cure)
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512)) if sys.platform == "linux" else -1
    now = time.strftime("%Y-%m-%d %H:%M %Z")
    if 0 <= state < _TIME_ERROR:
        yield Finding("ok", "clock", f"says {now}, and follows a time server")
    else:
        yield Finding("warn", "clock", f"says {now}, and may follow no time server", "Run chrony or systemd-timesyncd")
