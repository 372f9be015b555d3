"""Finds the readers on a line that no nest has yet, and the bands that are held to them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from trapnest.control import FoundReader, Pairing, ReadersFound
from trapnest.messages import TagRead
from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.modbus.transport import LineDown
from trapnest.site.readers import Profile
from trapnest_rfid import layouts
from trapnest_rfid.readers import BandReader

LASTS_S = 10  # after the last word from the office
ROUND_S = 0.5


class Search:
    """It runs in the line's idle time, one question a step. `paired` gives the units that the rota polls, by nest."""

    def __init__(self, pairing: Pairing, line: str, profile: Profile, paired: Mapping[str, int]) -> None:
        self.id = pairing.id
        self.until_s = self.due_s = 0.0
        self._line, self._profile, self._paired, self._last_unit = line, profile, paired, pairing.last_unit
        self._found = {unit: FoundReader(unit=unit, tag=None, time=None) for unit in paired.values()}
        self._readers: dict[int, BandReader] = {}
        self._round: list[int] = []
        self._searched = 0
        self._fault = ""

    def overhear(self, nest: str, read: TagRead) -> None:
        self._found[self._paired[nest]] = FoundReader(unit=self._paired[nest], tag=read.tag, time=read.time)

    def step(self, master: Master, now_s: float) -> ReadersFound | None:
        """Each round polls the readers found, then tries one more unit, and says what is known."""
        try:
            if self._round:
                self._poll(master, self._round.pop(), now_s)
                return None
            if self._searched < self._last_unit:
                self._try(master, self._searched + 1)
                self._searched += 1
            self._fault = ""
        except LineDown as fault:
            self._fault = str(fault)[:500]
        self._round = [] if self._fault else list(self._readers)
        self.due_s = now_s + (ROUND_S if self._fault or self._searched == self._last_unit else 0)
        readers = [self._found[unit] for unit in sorted(self._found)]
        return ReadersFound(
            pairing=self.id, line=self._line, searched=self._searched, readers=readers, fault=self._fault
        )

    def _try(self, master: Master, unit: int) -> None:
        """Polling sets a reader's mode, so a unit must first answer a plain read as a reader of this kind would."""
        if unit not in self._found:
            profile = self._profile
            with suppress(NoAnswer, UnitRefused, ValueError):
                layouts.decode(profile, master.read(unit, profile.address, profile.count, profile.table))
                self._readers[unit] = BandReader(unit, profile)
                self._found[unit] = FoundReader(unit=unit, tag=None, time=None)

    def _poll(self, master: Master, unit: int, now_s: float) -> None:
        with suppress(NoAnswer, UnitRefused):
            if read := self._readers[unit].poll(master, now_s):
                self._found[unit] = FoundReader(unit=unit, tag=read.tag, time=datetime.now(UTC))
