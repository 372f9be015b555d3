"""Timestamps a live stream's packets. A camera's own clock is often absent or wrong, so this machine's is used."""

import math

WINDOW_S = 30  # a longer window more surely holds an undelayed packet, and a shorter one follows drift sooner


class ArrivalClock:
    """Maps a stream's times to this machine's, by a minimum-delay filter over two tumbling windows.

    Packets are read in bursts, long after most arrived. The least delayed of the recent ones shows the true offset.
    """

    def __init__(self) -> None:
        self._previous_offset_s = math.inf
        self._offset_s = math.inf
        self._window_end_s = -math.inf

    def time_s(self, stream_s: float, now_s: float) -> float:
        """Returns when a packet arrived, given its time in the stream and the time at which it was read."""
        is_in_window = self._window_end_s - WINDOW_S <= now_s < self._window_end_s
        if not is_in_window:  # old windows lapse, since clocks drift
            self._previous_offset_s = self._offset_s
            self._offset_s = math.inf
            self._window_end_s = now_s + WINDOW_S
        self._offset_s = min(self._offset_s, now_s - stream_s)
        return stream_s + min(self._previous_offset_s, self._offset_s)
