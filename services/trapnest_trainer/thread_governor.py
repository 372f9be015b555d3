"""Chooses how many threads to train with, from moment to moment.

Torch's threads meet a thousand times a step, so one that must wait for a core holds up the rest: beside busy
services, two threads were forty times slower than one. A thread is therefore added only for a core that stands idle,
and with exponential backoff after threads were starved.
"""

INTERVAL_S = 1.0  # of training, between two adjustments
STARVED_CORE_SHARE = 0.7  # threads that each got less of a core than this are too many
IDLE_CORE_SHARE = 0.8  # a core counts as free if it stood idle for this share of the time
FIRST_BACKOFF_S = 5.0  # a container's quota shows idle cores that cannot be had, so they are tried less and less often
MAX_BACKOFF_S = 120.0


class ThreadGovernor:
    """The number of threads for one run, from 1 to `max_threads`."""

    def __init__(self, max_threads: int) -> None:
        self._max_threads = max_threads
        self._threads = 1
        self._backoff_left_s = 0.0
        self._next_backoff_s = FIRST_BACKOFF_S
        self._start_interval()

    def after_step(self, wall_s: float, cpu_s: float, idle_s: float) -> int:
        """Returns the threads for the next step, from a step's length, its CPU time and the machine's idle time."""
        self._wall_s += wall_s
        self._cpu_s += cpu_s
        self._idle_s += idle_s
        self._backoff_left_s -= wall_s
        if self._wall_s >= INTERVAL_S:
            self._adjust(cores_used=self._cpu_s / self._wall_s, cores_idle=self._idle_s / self._wall_s)
            self._start_interval()
        return self._threads

    def _start_interval(self) -> None:
        self._wall_s: float = 0
        self._cpu_s: float = 0
        self._idle_s: float = 0

    def _adjust(self, cores_used: float, cores_idle: float) -> None:
        is_starved = self._threads > 1 and cores_used < STARVED_CORE_SHARE * self._threads
        if is_starved:
            self._threads = max(int(cores_used), 1)
            self._backoff_left_s = self._next_backoff_s
            self._next_backoff_s = min(2 * self._next_backoff_s, MAX_BACKOFF_S)
        elif self._backoff_left_s <= 0:
            free_cores = int(cores_idle + 1 - IDLE_CORE_SHARE)
            self._threads = min(self._threads + free_cores, self._max_threads)
