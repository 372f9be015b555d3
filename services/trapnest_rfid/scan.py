"""Examines one unit for `trapnest probe` and `trapnest doctor`. It writes nothing unless it is asked to."""

from contextlib import suppress
from typing import NamedTuple

from trapnest.modbus.master import ModbusMaster, NoAnswer, UnitRefused
from trapnest.site.readers import Profile
from trapnest_rfid import layouts

_MAX_SEARCH_REGISTERS = 16  # from the profile's address; it trades the search's reach against its time


class UnitReport(NamedTuple):
    """What a unit holds, for a technician to read."""

    registers: str
    """In hexadecimal. It is empty if the unit refused to be read."""
    meaning: str


def examine(master: ModbusMaster, unit: int, profile: Profile, *, set_mode: bool) -> UnitReport | None:
    """Returns what a unit holds under a profile, or None if nothing answers."""
    try:
        registers = master.read(unit, profile.address, profile.count, profile.table)
    except NoAnswer:
        return None
    except UnitRefused as refusal:
        return UnitReport("", str(refusal))
    try:
        meaning = layouts.decode(profile, registers) or "no band"
    except ValueError:
        meaning = "not a band under this profile"
    return UnitReport(registers.hex(" ", 2).upper(), meaning + _check_mode(master, unit, profile, set_mode))


def _check_mode(master: ModbusMaster, unit: int, profile: Profile, set_mode: bool) -> str:
    """Returns a remark on the unit's mode, which is empty if that is right."""
    mode = profile.mode
    if mode is None:
        return ""
    try:
        current = int.from_bytes(master.read(unit, mode.address, 1))
        if current == mode.value:
            return ""
        if not set_mode:
            return f" (its mode is {current}; --set-mode makes it {mode.value})"
        master.write(unit, mode.address, mode.value)
    except (NoAnswer, UnitRefused):
        return " (its mode register cannot be used)"
    return f" (its mode was {current}, and is now {mode.value})"


def find_profile(master: ModbusMaster, unit: int, base: Profile, tag: str) -> Profile | None:
    """Returns a profile under which this unit shows the band that lies on its antenna."""
    for count in range(_MAX_SEARCH_REGISTERS, base.count - 1, -1):  # a unit refuses a read past its last register
        with suppress(NoAnswer, UnitRefused):
            registers = master.read(unit, base.address, count, base.table)
            return next(layouts.profiles_that_find(tag, registers, base), None)
    return None
