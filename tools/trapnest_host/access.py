"""Who may use which topics, and which topics cross between buildings. All of it follows from `topics.CHANNELS`."""

import hmac
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from trapnest import topics
from trapnest.bus import BROKER_STARTED
from trapnest.messages import Ack, Command, Heartbeat, Receipt, Record
from trapnest.topics import CHANNELS, Channel
from trapnest_host.services import SERVICES, services_in

ADMIN = "trapnest"
"""For the commands that are run on the broker's own machine. Its password is the broker's secret."""
PUBLISHER = "publisher"
"""The login in runtime.json, for another device that watches nests or reads bands."""
HEALTH = "health"
SENSORS = "sensor"
"""A channel's sender, where that may be any outside device."""


class Grant(NamedTuple):
    write: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


GATEWAY = "rfid"
"""It may read whatever a sensor may write outside Trapnest's topics."""
GUARD = "guard"
"""It may command, and hear from, any device that has a login for topics of its own."""
OUTSIDE = {GATEWAY: Grant(read=("zigbee2mqtt/#", "tele/#", "stat/#"))}
"""What a service needs besides Trapnest's own topics."""

_OBSERVATIONS = (
    topics.DETECTIONS,
    topics.TAG,
    topics.TALLY,
    topics.CAMERA_HEARTBEAT,
    topics.READER_HEARTBEAT,
    topics.PICTURE_FAULTS,
)
_SAID_AGAIN = (Record, Receipt, Command, Ack, Heartbeat)


def password_of(secret: str, login: str) -> str:
    """A service's password tells nothing of the secret, or of another's password."""
    return secret if login == ADMIN else hmac.new(secret.encode(), login.encode(), "sha256").hexdigest()[:40]


def url_for(admin_url: str, login: str) -> str:
    address = urlsplit(admin_url)
    return f"mqtt://{login}:{password_of(address.password or '', login)}@{address.netloc.rpartition('@')[2]}"


def own_grants() -> dict[str, Grant]:
    outside = [channel for channel in CHANNELS if channel in _OBSERVATIONS or SENSORS in _senders(channel)]
    return {service: _service_grant(service) for service in SERVICES} | {
        ADMIN: Grant(("#",), ("#", "$SYS/#")),
        PUBLISHER: Grant(tuple(channel.filter() for channel in outside), ("#",), (topics.CONFIG.filter(),)),
        HEALTH: Grant(read=(BROKER_STARTED,)),
    }


def barn_grant(barn: str) -> Grant:
    """What a barn's broker may do at the office's."""
    return Grant(
        tuple(channel.filter(barn) for channel, way in _crossings() if way == "out"),
        tuple(channel.filter(barn) for channel, way in _crossings() if way == "in"),
        tuple(topics.STATUS.topic("", service) for service in services_in("office")),
    )


def bridge_topics(barn: str) -> list[str]:
    """While the link is cut, only what nobody will say again is queued. A week's heartbeats would crowd that out."""
    lines = []
    for channel, way in _crossings():
        queued = channel.qos and not channel.retain and not issubclass(channel.payload, _SAID_AGAIN)
        lines.append(f"topic {channel.filter(barn)} {way} {int(queued)}")
    return lines


def _service_grant(service: str) -> Grant:
    sent = [channel for channel in CHANNELS if service in _senders(channel)]
    heard = [channel for channel in CHANNELS if service in _receivers(channel)]
    # A status goes by a name that may end in a barn or a number, and a filter cannot match part of a name.
    write = [c.topic("+", service) if c is topics.SITE_IN_USE else c.filter() for c in sent]
    others = [topics.STATUS.topic("", other) for other in SERVICES if other != service and topics.STATUS not in heard]
    outside = OUTSIDE.get(service, Grant())
    read = [BROKER_STARTED, *(channel.filter() for channel in heard)]
    return Grant((*write, *outside.write), (*read, *outside.read), (*others, *outside.deny))


def _crossings() -> Iterator[tuple[Channel[Any], str]]:
    barn, office = {*services_in("barn"), SENSORS}, set(services_in("office"))
    for channel in CHANNELS:
        if _senders(channel) & barn and _receivers(channel) & office:
            yield channel, "out"
        if _senders(channel) & office and _receivers(channel) & barn:
            yield channel, "in"


def _senders(channel: Channel[Any]) -> set[str]:
    return _parties(channel.sender)


def _receivers(channel: Channel[Any]) -> set[str]:
    return set().union(*map(_parties, channel.receivers))


def _parties(text: str) -> set[str]:
    groups = {"every service": list(SERVICES), "a barn's services": services_in("barn"), "sensors": [SENSORS]}
    return set(groups.get(text) or re.findall(r"\w+", text))
