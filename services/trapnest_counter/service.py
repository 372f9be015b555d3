"""The live counter. It stores what a message changed before it publishes the result or acknowledges the message."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from redis import Redis, RedisError

from trapnest import metrics, topics
from trapnest.bus import Bus
from trapnest.coded_text import coded
from trapnest.messages import Ack, Command, Receipt
from trapnest.metrics import Sample
from trapnest.outbox import Outbox
from trapnest.service import Service, connect_redis
from trapnest.settings import CounterSettings
from trapnest.topics import Event
from trapnest_counter.counter import INPUTS, method_named
from trapnest_counter.handled import Handled
from trapnest_counter.store import StoredBarn
from trapnest_counter.troubles import Troubles

log = logging.getLogger(__name__)

IDLE_S = 1.0
GATHER_S = 0.1  # messages that come this close together share one transaction


def run(service: Service[CounterSettings]) -> None:
    method = method_named(service.settings.method)
    redis = connect_redis(service.settings.redis_url)
    outbox = Outbox(redis, service.client_name)
    barns = {barn.id: StoredBarn(redis, barn, service.site, method) for barn in service.barns}
    _retire_removed_places(redis, barns, outbox)
    filters = [channel.filter(barn) for barn in barns for channel in (*INPUTS, topics.RECEIPT)]
    handled = Handled(redis, service.client_name)
    own_disk = service.settings.barns and service.settings.data
    troubles = Troubles(service.barns, Path(own_disk) if own_disk else None)
    metrics.register_source("counter", partial(_readings, outbox, handled))
    with Bus(service.settings.mqtt_url, service.client_name, filters, durable=True) as bus:
        log.info("Counting %d nests by the %s method", sum(len(barn.nests) for barn in service.barns), method)
        connections, resent_s = 0, 0.0
        while not service.stopping.is_set():
            events = bus.receive(IDLE_S)
            for barn in barns.values() if bus.interrupted else ():
                barn.interrupt()
            results = _handle(events, barns, outbox, handled, bus)
            transaction = redis.pipeline()
            for barn in barns.values():
                barn.save(transaction)
            handled.save(transaction)
            outbox.add(results, time.time(), transaction)
            transaction.execute()
            bus.publish(results)
            bus.acknowledge()
            troubles.note(events)
            bus.report_problems(troubles.found())
            if bus.connections != connections:  # the broker may have lost what it retained
                connections = bus.connections
                bus.publish(state for barn in barns.values() for state in barn.counter.states())
            if bus.connected and time.monotonic() - resent_s >= IDLE_S:
                resent_s = time.monotonic()
                bus.publish(outbox.overdue(time.time()))
            if len(events) < 100:
                service.stopping.wait(GATHER_S)
        transaction = redis.pipeline()
        for barn in barns.values():  # so that the next release need not handle this one's journal
            barn.snapshot(transaction)
        transaction.execute()


def _retire_removed_places(redis: Redis, barns: dict[str, StoredBarn], outbox: Outbox) -> None:
    """What this ends is published from the outbox, within seconds."""
    transaction = redis.pipeline()
    for barn in barns.values():
        if ended := barn.counter.retire():
            outbox.add(ended, time.time(), transaction)
            barn.snapshot(transaction)
    transaction.execute()


def _readings(outbox: Outbox, handled: Handled) -> Iterator[Sample]:
    yield Sample("repeats_dropped_total", "Messages that were delivered again", handled.dropped)
    with suppress(RedisError):
        yield Sample("outbox_records", "Visits and gaps that the recorder has not yet confirmed", len(outbox))


def _handle(
    events: list[Event], barns: dict[str, StoredBarn], outbox: Outbox, handled: Handled, bus: Bus
) -> list[Event]:
    results = []
    for event in events:
        if isinstance(event.message, Command) and event.message.id:
            results.append(Event(topics.ACK, event.barn, "", Ack(ids=[event.message.id])))
        if isinstance(event.message, Receipt):
            outbox.confirm(event.message.revisions)
        elif barn := barns.get(event.barn):
            known = len(barn.counter.strangers)
            results += barn.handle(event, handled.is_new)
            if len(barn.counter.strangers) > known:
                bus.reject(event.topic, coded("message.unknown_device", "the site file has no such camera or nest"))
    return results
