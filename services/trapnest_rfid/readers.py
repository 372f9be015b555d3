"""One reader's conversation: keep its mode set, read its tag, and tell a fresh read from one that it has latched."""

from typing import NamedTuple

from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.modbus.transport import LineDown
from trapnest.site.readers import Profile
from trapnest_rfid import layouts

MODE_CHECK_S = 30  # a power cut between two polls shows in no other way
LONGEST_LATCH_S = 12  # a latch that changed over a longer time than this says too little of when


class Read(NamedTuple):
    tag: str
    within_s: float = 0
    """A latched band was read at some time in these last seconds."""


class _Latch(NamedTuple):
    time_s: float
    tag: str | None
    reads: bytes


class BandReader:
    def __init__(self, unit: int, profile: Profile) -> None:
        self._unit, self._profile = unit, profile
        self._mode_due_s = 0.0
        self._latch: _Latch | None = None

    def poll(self, master: Master, now_s: float) -> Read | None:
        try:
            if now_s >= self._mode_due_s:
                self._keep_mode(master)
                self._mode_due_s = now_s + MODE_CHECK_S
            return self._read(master, now_s)
        except (NoAnswer, LineDown):
            self._mode_due_s = 0  # it may have been without power
            raise

    def _keep_mode(self, master: Master) -> None:
        if (mode := self._profile.mode) and master.read(self._unit, mode.address, 1) != mode.value.to_bytes(2):
            master.write(self._unit, mode.address, mode.value)

    def _read(self, master: Master, now_s: float) -> Read | None:
        profile = self._profile
        # The counter first: a read that falls between the two requests then counts next time, with its own tag.
        reads = b"" if profile.read_counter is None else master.read(self._unit, profile.read_counter, 1, profile.table)
        tag = self._decode(master.read(self._unit, profile.address, profile.count, profile.table))
        if not profile.latches:
            return Read(tag) if tag else None
        before, self._latch = self._latch, _Latch(now_s, tag, reads)
        if tag and profile.clear and self._cleared(master, profile.clear.address, profile.clear.value):
            self._latch = _Latch(now_s, None, reads)
        if tag and before and now_s - before.time_s <= LONGEST_LATCH_S and (tag, reads) != (before.tag, before.reads):
            return Read(tag, now_s - before.time_s)
        return None

    def _cleared(self, master: Master, address: int, value: int) -> bool:
        try:
            master.write(self._unit, address, value)
        except NoAnswer:
            return False  # the read just made is still good, and the next poll clears again
        return True

    def _decode(self, registers: bytes) -> str | None:
        try:
            return layouts.decode(self._profile, registers)
        except ValueError:
            raise UnitRefused(
                f"Unit {self._unit} holds {registers.hex(' ', 2).upper()}, which profile {self._profile.id} "
                "cannot read as a band. Find the right one with `trapnest probe --band`"
            ) from None
