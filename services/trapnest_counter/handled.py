"""Remembers which messages are already in the stored state, since a kill anywhere has some delivered again."""

from array import array
from collections import deque
from hashlib import blake2b
from typing import cast

from redis import Redis
from redis.client import Pipeline

from trapnest.deduplication import MEMORY, Deduplicator


class Handled:
    def __init__(self, redis: Redis, owner: str) -> None:
        self._key = f"{owner}:handled"
        batches = [array("q", batch) for batch in cast(list[bytes], redis.lrange(self._key, 0, -1))]
        self._repeats = Deduplicator(dict.fromkeys(mark for batch in batches for mark in batch))
        self._sizes = deque(map(len, batches))
        self._stored = sum(self._sizes)
        self._unsaved = array("q")
        self.dropped = 0

    def is_new(self, line: bytes) -> bool:
        if new := self._repeats.is_new(mark := mark_of(line)):
            self._unsaved.append(mark)
        self.dropped += not new
        return new

    def save(self, transaction: Pipeline) -> None:
        """In the transaction that stores what these messages changed."""
        if self._unsaved:
            transaction.rpush(self._key, self._unsaved.tobytes())
            self._sizes.append(len(self._unsaved))
            self._stored += len(self._unsaved)
            self._unsaved = array("q")
            while self._stored - self._sizes[0] >= MEMORY:
                self._stored -= self._sizes.popleft()
            transaction.ltrim(self._key, -len(self._sizes), -1)


def mark_of(line: bytes) -> int:
    return int.from_bytes(blake2b(line, digest_size=8).digest(), signed=True)
