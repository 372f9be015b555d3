"""A broker that dies, and an office that is away."""

import json
import os
import signal
import zlib
from datetime import timedelta

from redis import Redis

from tests.barnyard import DAWN, GOOSE, collect, eventually, publish_raw, visit, write_site
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Detections, TagRead
from trapnest.outbox import RESEND_BATCH, Outbox
from trapnest.site import load_site
from trapnest.topics import Event
from trapnest_counter import state_upgrades, store
from trapnest_counter.reasons import BROKER_RESTARTED
from trapnest_host import access, mosquitto
from trapnest_host.ports import is_listening

WEEK_S = 7 * 24 * 3600


def look(second):
    return Event(topics.DETECTIONS, "north", "cam1", Detections(time=DAWN + timedelta(seconds=second), boxes=[]))


def kill_broker(supervisor, mqtt_url):
    pid = supervisor.pids["mosquitto"]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: supervisor.poll() or supervisor.pids.get("mosquitto", pid) != pid)
    eventually(lambda: is_listening(int(mqtt_url.rpartition(":")[2])))


def save_broker(folder):
    mosquitto.signal_broker(folder, signal.SIGUSR1)
    eventually((folder / "mosquitto.db").exists)


def test_looks_that_die_with_the_broker_are_a_gap(start_service, supervisor, mqtt_url, redis_url, tmp_path):
    redis = Redis.from_url(redis_url)
    counter = start_service("counter", site=write_site(tmp_path))
    save_broker(tmp_path / "broker")
    publish_raw(mqtt_url, look(0).topic, look(0).payload)
    eventually(lambda: redis.exists("counter:handled"))
    os.kill(counter, signal.SIGKILL)
    for second in (10, 20):
        publish_raw(mqtt_url, look(second).topic, look(second).payload)
    kill_broker(supervisor, mqtt_url)
    publish_raw(mqtt_url, look(30).topic, look(30).payload)
    with Bus(mqtt_url, "office", [topics.GAP.filter()]) as office:
        gap = eventually(lambda: supervisor.poll() or office.receive(0.1), 60)[0].message
    assert (gap.device, gap.start, gap.end, gap.reason) == ("cam1", DAWN, look(30).message.time, BROKER_RESTARTED.text)


def test_our_own_services_say_again_what_a_dead_broker_had_acknowledged(supervisor, mqtt_url, tmp_path):
    filters = [topics.TAG.filter()]
    reads = [Event(topics.TAG, "north", "n01", TagRead(time=look(n).message.time, tag=GOOSE)) for n in range(200)]
    with Bus(mqtt_url, "counter", filters, durable=True):
        save_broker(tmp_path / "broker")
    with Bus(mqtt_url, "rfid") as rfid, Bus(mqtt_url, "witness", filters) as witness:
        rfid.publish(reads[:100])
        assert len(collect(witness, 100)) == 100
        kill_broker(supervisor, mqtt_url)
        rfid.publish(reads[100:])
        eventually(lambda: rfid.connections == 2)
    with Bus(mqtt_url, "counter", filters, durable=True) as counter:
        assert collect(counter, 200) == reads


def test_a_barn_that_was_cut_off_for_a_week_floods_nothing_and_catches_up(redis_url):
    redis = Redis.from_url(redis_url)
    outbox, week = Outbox(redis, "counter"), [visit(id=f"v{number}") for number in range(5000)]
    with redis.pipeline() as transaction:
        outbox.add(week, 0, transaction)
        transaction.execute()
    assert sum(len(outbox.overdue(second)) for second in range(0, WEEK_S, WEEK_S // 100)) <= RESEND_BATCH + 100
    for second in range(WEEK_S, WEEK_S + 15):
        if sent := outbox.overdue(second):
            outbox.confirm({event.message.id: 1 for event in sent})
    assert len(outbox) == 0
    queued = {line.split()[1] for line in access.bridge_topics("north") if line.endswith(" 1")}
    assert topics.PICTURE.filter("north") in queued
    assert not queued & {channel.filter("north") for channel in (topics.VISIT, topics.STATE, topics.READER_HEARTBEAT)}


def test_an_upgrade_carries_the_counters_state_into_its_new_form(redis_url, tmp_path, monkeypatch):
    redis, site = Redis.from_url(redis_url), load_site(write_site(tmp_path))
    old = store.StoredBarn(redis, site.barns[0], site, "ledger")
    old.handle(look(0))
    state = json.loads(old.counter.save())
    state["former_name"] = state.pop("device_gaps")
    redis.hset("counter:north:snapshot", "state", zlib.compress(json.dumps(state).encode()))
    monkeypatch.setitem(
        state_upgrades.UPGRADES,
        state_upgrades.VERSION,
        lambda state: state.update(device_gaps=state.pop("former_name")),
    )
    monkeypatch.setattr(state_upgrades, "VERSION", state_upgrades.VERSION + 1)
    assert store.StoredBarn(redis, site.barns[0], site, "ledger").counter.save() == old.counter.save()
    assert int(redis.hget("counter:north:snapshot", "version")) == state_upgrades.VERSION
