"""Scans a line for readers that no nest has yet, and reports the bands that an installer holds to them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from trapnest.coded_text import CodedText
from trapnest.control import FoundReader, Pairing, ReadersFound
from trapnest.messages import TagRead
from trapnest.modbus.master import ModbusMaster, NoAnswer, UnitRefused
from trapnest.modbus.transport import LineDown
from trapnest.site.readers import Profile
from trapnest_rfid import layouts
from trapnest_rfid.readers import BandReader

LEASE_S = 10  # after the office's last request, so that a scan ends by itself when the page is closed
ROUND_PAUSE_S = 0.5  # between rounds, once there is no unit left to try


class PairingScan:
    """One pairing's scan of one line. It runs in the line's idle time, one unit at each step.

    Each round polls the readers that were found, tries one more address, and reports.
    """

    def __init__(self, pairing: Pairing, line: str, profile: Profile, paired_units: Mapping[str, int]) -> None:
        """`paired_units` are the units that nests have already, by nest. Their usual polls go on."""
        self.id = pairing.id
        self.expires_s = 0.0
        self.due_s = 0.0
        self._line = line
        self._profile = profile
        self._paired_units = paired_units
        self._last_unit = pairing.last_unit
        self._found = {unit: FoundReader(unit=unit, tag=None, time=None) for unit in paired_units.values()}
        self._unpaired_readers: dict[int, BandReader] = {}
        self._left_in_round: list[int] = []
        self._highest_tried = 0

    def note_paired_read(self, nest: str, read: TagRead) -> None:
        unit = self._paired_units[nest]
        self._found[unit] = FoundReader(unit=unit, tag=read.tag, time=read.time)

    def step(self, master: ModbusMaster, now_s: float) -> ReadersFound | None:
        """Addresses one unit. Returns a report at the end of a round."""
        try:
            if self._left_in_round:
                self._poll(master, self._left_in_round.pop(), now_s)
                return None
            if self._highest_tried < self._last_unit:
                self._probe(master, self._highest_tried + 1)
                self._highest_tried += 1
        except LineDown as error:
            self._left_in_round = []
            self.due_s = now_s + ROUND_PAUSE_S
            return self._report(error.fault.shortened())
        self._left_in_round = list(self._unpaired_readers)
        self.due_s = now_s
        if self._highest_tried == self._last_unit:
            self.due_s += ROUND_PAUSE_S
        return self._report(None)

    def _report(self, fault: CodedText | None) -> ReadersFound:
        return ReadersFound(
            pairing=self.id,
            line=self._line,
            searched=self._highest_tried,
            readers=[self._found[unit] for unit in sorted(self._found)],
            fault=str(fault or ""),
            fault_coded=fault,
        )

    def _probe(self, master: ModbusMaster, unit: int) -> None:
        """Adds a unit if it answers a plain read as a reader of this kind would.

        A poll writes the mode register, which on another kind of device could be any setting.
        """
        if unit in self._found:
            return
        profile = self._profile
        with suppress(NoAnswer, UnitRefused, ValueError):
            layouts.decode(profile, master.read(unit, profile.address, profile.count, profile.table))
            self._unpaired_readers[unit] = BandReader(unit, profile)
            self._found[unit] = FoundReader(unit=unit, tag=None, time=None)

    def _poll(self, master: ModbusMaster, unit: int, now_s: float) -> None:
        with suppress(NoAnswer, UnitRefused):
            if read := self._unpaired_readers[unit].poll(master, now_s):
                self._found[unit] = FoundReader(unit=unit, tag=read.tag, time=datetime.now(UTC))
