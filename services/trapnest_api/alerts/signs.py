"""The signs that a bird or a device needs a person. Days that were not observed are no sign of anything."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from trapnest.messages import FaultCode
from trapnest.picture_faults import WORDING
from trapnest.store.alerts import Alert
from trapnest_api.records.species import Biology
from trapnest_api.records.traits import Laying
from trapnest_api.records.watch import ObservedTime

BIRD_KINDS = ("broody", "stopped_laying", "band_lost")
DEVICE_KINDS = ("camera_blind", "camera_obscured", "reader_dead")
PICTURE_KINDS = ("nest_unknown", "camera_moved")
BROODING_D = 3
BROODY_H_A_DAY = 6  # a laying bird sits for one or two
IN_LAY_EGGS = 3
FORGOTTEN_D = 45  # after which she is out of season, and no longer news
RECENT_EGGS = 10


class Lately(NamedTuple):
    bird: str
    layings: Sequence[Laying]
    last_heard: date
    sat_h: float
    """In the last `BROODING_D` days."""


def bird_alert(
    lately: Lately, watch: ObservedTime, biology: Biology, today: date, unread_eggs: Callable[[set[str]], int]
) -> Alert | None:
    """`unread_eggs` counts those laid with no band read, in the given nests, since she was last heard."""
    laid = sorted((laying for laying in lately.layings if laying.eggs), key=lambda laying: laying.day)
    last_egg, yesterday = laid[-1].day if laid else date.min, today - timedelta(1)
    hours = round(lately.sat_h / BROODING_D)
    watched = watch.observed_d(today - timedelta(BROODING_D), today) >= BROODING_D / 2
    if hours >= BROODY_H_A_DAY and (today - last_egg).days > biology.egg_every_d and watched:
        text = f"{lately.bird} seems broody: she sits about {hours} hours a day and does not lay"
        return Alert("broody", lately.bird, text, {"bird": lately.bird, "hours": hours})
    if len(laid) < IN_LAY_EGGS or (today - last_egg).days > FORGOTTEN_D:
        return None
    silent_d = watch.observed_d(lately.last_heard + timedelta(1), yesterday)
    if silent_d >= 2 * biology.egg_every_d + 1:
        unread = unread_eggs({laying.nest for laying in laid[-RECENT_EGGS:] if laying.nest})
        if unread >= max(2, silent_d / biology.egg_every_d / 2):
            text = (
                f"{lately.bird}'s band seems lost: it was last read on {lately.last_heard}, "
                f"and her nests have since had {unread} more eggs than usual with no band read"
            )
            return Alert(
                "band_lost", lately.bird, text, {"bird": lately.bird, "day": str(lately.last_heard), "n": unread}
            )
    if watch.observed_d(last_egg + timedelta(1), yesterday) >= 3 * biology.egg_every_d + 3:
        text = f"{lately.bird} has stopped laying: her last egg was on {last_egg}"
        return Alert("stopped_laying", lately.bird, text, {"bird": lately.bird, "day": str(last_egg)})
    return None


def device_alert(kind: str, barn: str, device: str, detail: str) -> Alert:
    """`detail` is what its heartbeat last said was wrong."""
    facts, subject = {"barn": barn, "device": device, "detail": detail}, f"{barn}/{device}"
    if kind == "reader":
        text = f"The reader of nest {device} in barn {barn} does not answer. Check its power and cable"
        return Alert("reader_dead", subject, text, facts)
    if "blank" in detail or "obscured" in detail:
        text = f"Camera {device} in barn {barn} shows nothing. Wipe its lens, and check its lamp"
        return Alert("camera_obscured", subject, text, facts)
    text = f"Camera {device} in barn {barn} sends no picture. Check its power and cable"
    return Alert("camera_blind", subject, text, facts)


def picture_alert(barn: str, device: str, nest: str, fault: FaultCode) -> Alert:
    problem, cure = WORDING[fault]
    if fault == "moved":
        text = f"Camera {device} in barn {barn} has been moved, so its nests are not counted. {cure}"
        return Alert("camera_moved", f"{barn}/{device}", text, {"barn": barn, "device": device})
    text = f"Nest {nest} in barn {barn} cannot be counted: the picture {problem}. {cure}"
    return Alert("nest_unknown", f"{barn}/{nest}", text, {"barn": barn, "device": device, "nest": nest, "fault": fault})
