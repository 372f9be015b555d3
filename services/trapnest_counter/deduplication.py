"""Makes the counter an idempotent consumer, since a kill at any moment has some messages delivered again."""

from array import array
from collections import deque
from hashlib import blake2b
from itertools import chain
from typing import cast

from redis import Redis
from redis.client import Pipeline

from trapnest.deduplication import REMEMBERED_MESSAGES, Deduplicator

_INT64 = "q"


class StoredDeduplicator:
    """Remembers which messages are already in the stored state, as a Redis list with a batch of hashes in each item."""

    def __init__(self, redis: Redis, owner: str) -> None:
        self.dropped = 0
        """How many repeats it has met."""
        self._key = f"{owner}:handled"
        items = cast(list[bytes], redis.lrange(self._key, 0, -1))
        batches = [array(_INT64, item) for item in items]
        distinct_hashes = dict.fromkeys(chain.from_iterable(batches))
        self._deduplicator = Deduplicator(distinct_hashes)
        self._batch_sizes = deque(map(len, batches))
        self._stored_count = sum(self._batch_sizes)
        self._unsaved = array(_INT64)

    def is_new(self, line: bytes) -> bool:
        """Returns whether a message, given as its topic and payload, has not come before."""
        message_hash = int.from_bytes(blake2b(line, digest_size=8).digest(), signed=True)
        if not self._deduplicator.is_new(message_hash):
            self.dropped += 1
            return False
        self._unsaved.append(message_hash)
        return True

    def save(self, transaction: Pipeline) -> None:
        """Stores the new hashes. Pass the transaction that stores what their messages changed."""
        if not self._unsaved:
            return
        transaction.rpush(self._key, self._unsaved.tobytes())
        self._batch_sizes.append(len(self._unsaved))
        self._stored_count += len(self._unsaved)
        self._unsaved = array(_INT64)
        while self._stored_count - self._batch_sizes[0] >= REMEMBERED_MESSAGES:
            self._stored_count -= self._batch_sizes.popleft()
        transaction.ltrim(self._key, -len(self._batch_sizes), -1)
