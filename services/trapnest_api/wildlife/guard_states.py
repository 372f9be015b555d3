"""Keeps the state that each barn's guard last reported."""

from collections.abc import Callable
from typing import cast

from trapnest import topics
from trapnest.topics import Event
from trapnest.zone_messages import GuardState
from trapnest_api.context import AppContext
from trapnest_api.expiring_cache import ExpiringCache

SILENT_AFTER_S = 35  # a guard reports every ten seconds

GuardStateListener = Callable[[str, GuardState | None, GuardState], None]
"""Takes a barn, its guard's previous state or None if it was silent, and the new state."""


class GuardStateCache:
    """The current state of each barn's guard."""

    def __init__(self) -> None:
        self._states: ExpiringCache[str, GuardState] = ExpiringCache(SILENT_AFTER_S)
        self._listeners: list[GuardStateListener] = []

    def start(self, context: AppContext) -> None:
        context.listen(topics.GUARD_STATE, self._on_state)

    def subscribe(self, listener: GuardStateListener) -> None:
        """Has the listener called after each report is stored."""
        self._listeners.append(listener)

    def state_of(self, barn: str) -> GuardState | None:
        """Returns None while the barn's guard is silent."""
        return self._states.get(barn)

    def _on_state(self, event: Event) -> None:
        previous = self.state_of(event.barn)
        state = cast(GuardState, event.message)
        self._states.put(event.barn, state)
        for listener in self._listeners:
            listener(event.barn, previous, state)
