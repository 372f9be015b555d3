import os
import signal
import time
from datetime import UTC, datetime

import pytest
from redis import Redis

from tests.barnyard import collect, publish_raw, visit
from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.messages import NestState, TagRead
from trapnest.outbox import RESEND_AFTER_S, Outbox
from trapnest.topics import Event

TAGS = [topics.TAG.filter()]


def read(number):
    return Event(topics.TAG, "north", "n01", TagRead(time=datetime.now(UTC), tag=f"156{number:012d}"))


def test_reads_wait_for_a_durable_service_that_is_away(mqtt_url):
    with Bus(mqtt_url, "listener", TAGS, durable=True):
        pass
    with Bus(mqtt_url, "reader") as reader:
        reader.publish(read(number) for number in range(1, 3001))
    with Bus(mqtt_url, "listener", TAGS, durable=True) as listener:
        assert len({event.message.tag for event in collect(listener, 3000)}) == 3000


def test_a_read_that_was_not_acknowledged_comes_again(mqtt_url):
    with Bus(mqtt_url, "listener", TAGS, durable=True) as listener:
        listener.publish([read(1)])
        first = listener.receive(10)
    with Bus(mqtt_url, "listener", TAGS, durable=True) as listener:
        assert listener.receive(10) == first != []


def test_malformed_messages_are_counted_and_the_rest_arrive(mqtt_url):
    with Bus(mqtt_url, "listener", TAGS) as listener:
        for payload in (b"\xff", b"[]", b'{"time": "noon", "tag": "1"}', b"[" * 100_000):
            publish_raw(mqtt_url, topics.TAG.topic("north", "n01"), payload)
        listener.publish([read(7)])
        assert [event.message.tag for event in collect(listener, 1)] == ["156000000000007"]
        assert listener.rejected == 4


def test_a_service_listens_again_after_the_broker_is_killed(mqtt_url, supervisor):
    with Bus(mqtt_url, "listener", TAGS) as listener:
        os.kill(supervisor.pids["mosquitto"], signal.SIGKILL)
        deadline = time.monotonic() + 30
        while listener.connections < 2 and time.monotonic() < deadline:
            supervisor.poll()
            time.sleep(0.1)
        listener.publish([read(1)])
        assert len(collect(listener, 1)) == 1


def test_retained_state_is_sent_once_and_again_when_a_killed_broker_has_lost_it(mqtt_url, supervisor):
    state = Event(topics.STATE, "north", "n01", NestState(time=datetime.now(UTC), occupied=True))
    with Bus(mqtt_url, "teller", [topics.STATE.filter()], announce=False) as teller:
        teller.publish_if_changed([state, state])
        assert (collect(teller, 1), teller.published) == ([state], 1)
        os.kill(supervisor.pids["mosquitto"], signal.SIGKILL)
        deadline = time.monotonic() + 30
        while teller.connections < 2 and time.monotonic() < deadline:
            supervisor.poll()
            time.sleep(0.1)
        with Bus(mqtt_url, "latecomer", [topics.STATE.filter()]) as latecomer:
            assert collect(latecomer, 1)[0] == state


def test_a_wrong_password_is_named_but_not_shown(mqtt_url):
    with pytest.raises(ServerError, match="user name and password") as refusal, Bus(mqtt_url.replace("@", "x@"), "a"):
        pass
    assert ":***@" in str(refusal.value)


def test_a_visit_stays_in_the_outbox_until_its_newest_revision_is_confirmed(redis_url):
    redis = Redis.from_url(redis_url)
    outbox = Outbox(redis, "counter")
    with redis.pipeline() as transaction:
        outbox.add([visit(revision=1), visit(revision=2), read(1)], 100, transaction)
        transaction.execute()
    assert outbox.overdue(101) == []
    outbox.confirm({"v1": 1})
    assert outbox.overdue(100 + RESEND_AFTER_S) == [visit(revision=2)]
    outbox.confirm({"v1": 2, "unheard-of": 1})
    assert len(outbox) == 0
