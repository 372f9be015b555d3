import os
import signal
import time
from random import Random

import pytest
import yaml
from redis import Redis

from tests.unit.counter_script import ADA, BEA, CORA, LAYOUT, SITE, Nest, Played, in_order
from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import ServerError
from trapnest.messages import Receipt
from trapnest.outbox import Outbox
from trapnest.site import Site
from trapnest.topics import Event
from trapnest.visit_table import VisitTable
from trapnest_counter.store import StoredBarn


def a_morning():
    nests = Nest("n1").shows(100), Nest("n2").shows(50)
    for number in range(12):
        nests[number % 2].sits((ADA, BEA, CORA)[number % 3], 200).shows(900, (number + 3) // 4)
    return in_order(*nests)


def wait_for(condition, bus, table, supervisor):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        supervisor.poll()
        table.add(bus.receive(0.05))


@pytest.fixture
def site_file(tmp_path):
    (path := tmp_path / "site.yaml").write_text(yaml.safe_dump(LAYOUT))
    return path


def test_a_counter_killed_again_and_again_gives_the_record_that_replay_gives(
    start_service, supervisor, mqtt_url, site_file
):
    events, random, table = a_morning(), Random(1), VisitTable()
    expected = Played(events, finish=False).visits
    assert len(expected) == 12
    start_service("counter", site=site_file)
    with Bus(mqtt_url, "test", [topics.VISIT.filter()]) as bus:
        for quarter in range(4):
            bus.publish(events[quarter * len(events) // 4 : (quarter + 1) * len(events) // 4])
            if quarter < 3:
                wait_for(lambda quarter=quarter: len(table.visits()) > 3 * quarter, bus, table, supervisor)
                time.sleep(random.uniform(0, 0.1))
                os.kill(killed := supervisor.pids["counter"], signal.SIGKILL)
                wait_for(lambda pid=killed: supervisor.pids.get("counter", pid) != pid, bus, table, supervisor)

        def facts(visits):
            return [(visit.id, visit.tag, visit.start, visit.end, visit.eggs) for visit in visits]

        wait_for(lambda: facts(table.visits()) == facts(expected), bus, table, supervisor)


def test_a_visit_is_sent_again_until_a_receipt_names_it(start_service, supervisor, mqtt_url, redis_url, site_file):
    start_service("counter", site=site_file, method="debounce")
    outbox, table = Outbox(Redis.from_url(redis_url), "counter"), VisitTable()
    with Bus(mqtt_url, "camera") as bus:
        bus.publish(in_order(Nest().shows(100).sits(ADA, 200).shows(100, 1)))
        supervisor.wait_until(lambda: len(outbox) == 1, "the visit")
    with Bus(mqtt_url, "late-recorder", [topics.VISIT.filter()]) as bus:
        wait_for(lambda: [visit.eggs for visit in table.visits()] == [1], bus, table, supervisor)
        (visit,) = table.visits()
        bus.publish([Event(topics.RECEIPT, "north", "", Receipt(revisions={visit.id: visit.revision}))])
        wait_for(lambda: len(outbox) == 0, bus, table, supervisor)


def test_a_barn_is_restored_exactly_even_if_its_site_changed_meanwhile(redis_url):
    redis, events = Redis.from_url(redis_url), a_morning()
    stored = StoredBarn(redis, SITE.barns[0], SITE, "ledger")
    for number, event in enumerate(events):
        stored.handle(event)
        if number % 50 == 0 or event is events[-1]:
            stored.save(transaction := redis.pipeline())
            transaction.execute()
    assert 0 < redis.hlen("counter:north:journal") < len(events) / 50
    renamed = Site.model_validate(yaml.safe_load(yaml.safe_dump(LAYOUT).replace("id: cam", "id: cam2")))
    assert StoredBarn(redis, renamed.barns[0], renamed, "ledger").counter.save() == stored.counter.save()


def test_state_saved_by_a_newer_release_is_left_alone(redis_url):
    redis = Redis.from_url(redis_url)
    redis.hset("counter:north:snapshot", "version", 999)
    with pytest.raises(ServerError, match="newer"):
        StoredBarn(redis, SITE.barns[0], SITE, "ledger")
    assert redis.hget("counter:north:snapshot", "version") == b"999"
