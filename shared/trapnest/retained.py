"""Remembers what a client has asked a broker to retain.

A broker that is killed forgets what it was sent since it last saved. So a client sends all of its retained state again
after each new connection. `Bus` does that by itself.
"""

from collections.abc import Iterator


class RetainedMessages:
    """The latest payload on each retained topic."""

    def __init__(self) -> None:
        self._payloads: dict[str, bytes] = {}

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Yields each topic and its payload, to be sent again after a new connection."""
        return iter(list(self._payloads.items()))

    def update(self, topic: str, payload: bytes) -> bool:
        """Notes a payload, and returns whether it differs from the last one on its topic."""
        changed = self._payloads.get(topic) != payload
        self._payloads[topic] = payload
        return changed
