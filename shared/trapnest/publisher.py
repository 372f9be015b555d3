"""The sending half of the bus. A broker that is killed forgets what it has acknowledged since it last saved.

So after each new connection the last minute's observations are sent again, in order, and the counter drops repeats.
The latest message on each retained topic is sent again too.
"""

import logging
import math
import threading
import time
from collections import deque
from dataclasses import dataclass

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.reasoncodes import ReasonCode

from trapnest.messages import MAX_MESSAGE_BYTES, Command, Receipt
from trapnest.retained import RetainedMessages
from trapnest.topics import Event

log = logging.getLogger(__name__)

REPEAT_S = 60  # twice the time between the broker's saves
MAX_HELD = 25_000  # both of repeats and of unacknowledged messages, since MQTT has only 65,535 packet ids
MAX_HELD_BYTES = 64 << 20
BACKPRESSURE_AT = 2000  # unacknowledged messages at which a caller is made to wait
FLUSH_S = 5  # how long the broker may acknowledge nothing before `flush` gives up
_POLL_S = 0.005


@dataclass(slots=True)
class _OutgoingMessage:
    topic: str
    payload: bytes
    retain: bool
    is_observation: bool = False
    delivery: MQTTMessageInfo | None = None
    sent_s: float = 0.0

    @property
    def acknowledged(self) -> bool:
        return self.delivery is not None and not self.delivery.rc and self.delivery.is_published()


class Publisher:
    """Publishes events through a paho client, from any thread."""

    def __init__(self, client: Client) -> None:
        self.count = 0
        self._client = client
        self._lock = threading.Lock()
        self._connected = False
        self._unacknowledged: deque[_OutgoingMessage] = deque()
        self._unacknowledged_bytes = 0
        self._recent_observations: deque[_OutgoingMessage] = deque(maxlen=MAX_HELD)
        self._retained = RetainedMessages()
        self._refusals = 0
        client.on_disconnect = self._on_disconnect
        client.on_publish = self._on_publish

    def send(self, event: Event, *, block: bool = True, if_changed: bool = False) -> None:
        """Publishes one event. paho's own thread must not `block`, since it would be waiting for itself."""
        channel = event.channel
        payload = event.payload
        if len(payload) > MAX_MESSAGE_BYTES:  # the broker would hang up, and we would send it again for ever
            log.error("Dropped a message of %d bytes for %s, which is over the limit", len(payload), event.topic)
            return
        while block and self._broker_is_far_behind():
            time.sleep(_POLL_S)
        with self._lock:
            if channel.retain:
                changed = self._retained.update(event.topic, payload)
                if if_changed and not changed:
                    return
            self.count += 1
            if channel.qos:
                self._publish(_OutgoingMessage(event.topic, payload, channel.retain, _is_observation(event)))
                self._prune()
            elif self._connected:
                self._client.publish(event.topic, payload, 0, channel.retain)

    def resume(self) -> None:
        """Sends again all that the broker may have lost. Call it when the broker has accepted a connection."""
        with self._lock:
            messages = [*self._recent_observations, *self._unacknowledged]
            pending_topics = {message.topic for message in messages}
            for topic, payload in self._retained:
                if topic not in pending_topics:
                    messages.append(_OutgoingMessage(topic, payload, retain=True))
            self._client.drop_out_messages()
            self._recent_observations.clear()
            self._unacknowledged.clear()
            self._unacknowledged_bytes = 0
            self._connected = True
            for message in messages:
                self._publish(message)

    def flush(self) -> None:
        """Waits for the broker to acknowledge everything, for as long as it keeps answering."""
        smallest_backlog = math.inf
        deadline_s = 0.0
        while self._connected and (backlog := self._backlog()):
            if backlog < smallest_backlog:
                smallest_backlog = backlog
                deadline_s = time.monotonic() + FLUSH_S
            elif time.monotonic() > deadline_s:
                return
            time.sleep(_POLL_S)

    def _publish(self, message: _OutgoingMessage) -> None:
        message.sent_s = time.monotonic()
        message.delivery = None
        if self._connected:
            message.delivery = self._client.publish(message.topic, message.payload, 1, message.retain)
        self._unacknowledged.append(message)
        self._unacknowledged_bytes += len(message.payload)

    def _broker_is_far_behind(self) -> bool:
        may_be_behind = self._connected and len(self._unacknowledged) >= BACKPRESSURE_AT  # needs no lock
        return may_be_behind and self._backlog() >= BACKPRESSURE_AT

    def _backlog(self) -> int:
        with self._lock:
            self._prune()
            return len(self._unacknowledged)

    def _prune(self) -> None:
        """Lets go of what the broker has acknowledged, and of the oldest messages if too many wait for it."""
        waiting = self._unacknowledged
        recent = self._recent_observations
        while waiting and (waiting[0].acknowledged or self._holds_too_much()):
            message = waiting.popleft()
            self._unacknowledged_bytes -= len(message.payload)
            if message.is_observation:
                recent.append(message)
        while self._connected and recent and time.monotonic() - recent[0].sent_s > REPEAT_S:
            recent.popleft()

    def _holds_too_much(self) -> bool:
        if self._connected:
            return False
        return len(self._unacknowledged) > MAX_HELD or self._unacknowledged_bytes > MAX_HELD_BYTES

    def _on_disconnect(self, *_: object) -> None:
        self._connected = False

    def _on_publish(self, _client: Client, _data: object, _mid: int, reason: ReasonCode, _properties: object) -> None:
        if reason.is_failure:
            self._refusals += 1
            if self._refusals.bit_count() == 1:  # at each power of two, so less and less often
                log.error("The broker has refused %d messages (%s). Check its access list", self._refusals, reason)


def _is_observation(event: Event) -> bool:
    """Returns whether the counter needs this event, and nothing else would send it again."""
    repeated_anyway = event.channel.retain or isinstance(event.message, Receipt | Command)
    return "counter" in event.channel.receivers and not repeated_anyway
