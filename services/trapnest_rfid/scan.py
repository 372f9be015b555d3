"""Looks at one unit for `trapnest probe`. It writes nothing unless asked to."""

from contextlib import suppress
from typing import NamedTuple

from trapnest.modbus.master import Master, NoAnswer, UnitRefused
from trapnest.site.readers import Profile
from trapnest_rfid import layouts

_WIDEST_SEARCH = 16  # registers from the profile's address


class Finding(NamedTuple):
    registers: str
    meaning: str


def examine(master: Master, unit: int, profile: Profile, *, set_mode: bool) -> Finding | None:
    """None where nothing answers."""
    try:
        registers = master.read(unit, profile.address, profile.count, profile.table)
    except NoAnswer:
        return None
    except UnitRefused as refusal:
        return Finding("", str(refusal))
    try:
        meaning = layouts.decode(profile, registers) or "no band"
    except ValueError:
        meaning = "not a band under this profile"
    return Finding(registers.hex(" ", 2).upper(), meaning + _mode_remark(master, unit, profile, set_mode))


def _mode_remark(master: Master, unit: int, profile: Profile, set_mode: bool) -> str:
    try:
        if not (mode := profile.mode) or (value := int.from_bytes(master.read(unit, mode.address, 1))) == mode.value:
            return ""
        if not set_mode:
            return f" (its mode is {value}; --set-mode makes it {mode.value})"
        master.write(unit, mode.address, mode.value)
    except (NoAnswer, UnitRefused):
        return " (its mode register cannot be used)"
    return f" (its mode was {value}, and is now {mode.value})"


def find_profile(master: Master, unit: int, base: Profile, tag: str) -> Profile | None:
    """The profile under which this unit shows a band that lies on its antenna."""
    for count in range(_WIDEST_SEARCH, base.count - 1, -1):  # a unit refuses a read that passes its last register
        with suppress(NoAnswer, UnitRefused):
            registers = master.read(unit, base.address, count, base.table)
            return next(layouts.profiles_that_find(tag, registers, base), None)
    return None
