"""The transactional outbox: records wait in the durable Redis until the recorder confirms them.

A broker may lose what it has acknowledged, so only a receipt from the recorder counts.
"""

from collections.abc import Iterable, Mapping
from typing import cast

from redis import Redis
from redis.client import Pipeline

from trapnest import topics
from trapnest.messages import Record
from trapnest.topics import Event

RESEND_AFTER_S = 5.0  # a working recorder answers well within this
RESEND_BATCH = 2000  # records at a time, so that a long backlog does not flood the broker
PROBE_EVERY_S = 2.0  # while no receipts come, one record is sent this often, to learn when the recorder is back


class Outbox:
    """Holds the newest revision of each unconfirmed record. It has one owner, which calls it from one thread."""

    def __init__(self, redis: Redis, owner: str) -> None:
        self._redis = redis
        self._records_key = f"{owner}:outbox"
        self._sent_at_key = f"{owner}:outbox:sent"
        self._awaiting_receipt = False
        self._last_resend_s = 0.0

    def __len__(self) -> int:
        return self._redis.hlen(self._records_key)

    def add(self, events: Iterable[Event], now_s: float, transaction: Pipeline) -> None:
        """Keeps the records among these events, in the same transaction as the state that gave rise to them."""
        for event in events:
            record = event.message
            if isinstance(record, Record):
                transaction.hset(self._records_key, record.id, event.topic.encode() + b" " + event.payload)
                transaction.zadd(self._sent_at_key, {record.id: now_s})

    def confirm(self, revisions: Mapping[str, int]) -> None:
        """Drops the records that a receipt names, unless they have been revised again since."""
        self._awaiting_receipt = False
        held = [cast(Record, event.message) for event in self._read(list(revisions))]
        confirmed_ids = [record.id for record in held if record.revision <= revisions[record.id]]
        if confirmed_ids:
            transaction = self._redis.pipeline()
            transaction.hdel(self._records_key, *confirmed_ids)
            transaction.zrem(self._sent_at_key, *confirmed_ids)
            transaction.execute()

    def overdue(self, now_s: float) -> list[Event]:
        """Returns the records to publish again now, longest waiting first."""
        limit = RESEND_BATCH
        if self._awaiting_receipt:
            if abs(now_s - self._last_resend_s) < PROBE_EVERY_S:
                return []
            limit = 1
        ids = self._ids_sent_between("-inf", now_s - RESEND_AFTER_S, limit)
        if not ids:  # some may have been sent before the clock was set back
            ids = self._ids_sent_between(now_s + RESEND_AFTER_S, "+inf", limit)
        if ids:
            self._redis.zadd(self._sent_at_key, dict.fromkeys(ids, now_s))
            self._awaiting_receipt = True
            self._last_resend_s = now_s
        return self._read(ids)

    def _ids_sent_between(self, earliest_s: float | str, latest_s: float | str, limit: int) -> list[str]:
        ids = self._redis.zrangebyscore(self._sent_at_key, earliest_s, latest_s, 0, limit)
        return [record_id.decode() for record_id in cast(list[bytes], ids)]

    def _read(self, ids: list[str]) -> list[Event]:
        """Returns those of these records that are still held."""
        if not ids:
            return []
        events = []
        for line in cast(list[bytes | None], self._redis.hmget(self._records_key, ids)):
            if line:
                topic, payload = line.split(b" ", 1)
                events.append(topics.decode(topic.decode(), payload))
        return events
