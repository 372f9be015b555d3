"""Cameras and readers: tried directly where that disturbs nothing, and otherwise judged by their heartbeats."""

import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

import av

from trapnest import store, topics
from trapnest.bus import Bus
from trapnest.clocks import WRONG_S
from trapnest.errors import InputError, ServerError
from trapnest.messages import Heartbeat
from trapnest.modbus.master import Master
from trapnest.modbus.transport import LineDown, Transport
from trapnest.site import Barn, Camera, Site
from trapnest.site.readers import ModbusLine
from trapnest.vision.pictures import read_picture
from trapnest_camera.change import is_blank
from trapnest_camera.folder import pictures_in
from trapnest_camera.sources import snapshots
from trapnest_camera.views import PictureView, StillView, view_of
from trapnest_cli.checkup import Finding
from trapnest_cli.checkup.pictures import rate_nests
from trapnest_rfid import scan

TIMEOUTS_S = (8, 6)
LISTEN_S = 35  # a little more than the time between heartbeats
SILENT_S = 100
Place = tuple[str, str, str]
"""Kind, barn and device."""

_CURES = {
    "camera": "Check its power and cable, and that its address plays in VLC",
    "reader": "Check its power, its A and B wires and its unit number; `trapnest probe` shows more",
}


class Pulse(NamedTuple):
    ok: bool
    detail: str
    age_s: float
    lead_s: float


def try_camera(barn: str, camera: Camera, folder: Path) -> list[Finding]:
    """A finding for the camera, and one for the picture of each of its nests."""
    subject, source = f"camera {barn}/{camera.id}", camera.source or ""
    if "://" not in source and (source := str(folder / source)) and Path(source).is_dir():
        view = _last_picture(Path(source), subject)
    elif source.lower().startswith(("http://", "https://")):
        view = _snapshot(source, subject)
    else:
        view = _first_frame(source, subject)
    if isinstance(view, Finding):
        return [view]
    height, width = view.luma.shape
    seen = f"shows {width} x {height}"
    if is_blank(view.luma):
        return [Finding("FAIL", subject, f"{seen}, but blank", "Wipe its lens, and check its lamp")]
    if not (camera.nests or camera.zones):
        return [Finding("warn", subject, f"{seen}, and has no nests", "Draw them in Set-up")]
    return [Finding("ok", subject, seen), *rate_nests(barn, camera, view)]


def _last_picture(folder: Path, subject: str) -> PictureView | Finding:
    if not (paths := pictures_in(folder)):
        return Finding("ok", subject, "its folder of pictures is there")
    try:
        return StillView(0, read_picture(max(paths, key=lambda path: (path.stat().st_mtime, path))))
    except (InputError, OSError) as fault:
        return Finding("warn", subject, f"its newest picture cannot be read: {fault}", "See that it is JPEG or PNG")


def _snapshot(source: str, subject: str) -> PictureView | Finding:
    try:
        return StillView(0, snapshots.fetch_one(source))
    except ServerError as fault:
        return Finding("FAIL", subject, str(fault), "Check its power, cable and password, and its address in a browser")


def _first_frame(source: str, subject: str) -> PictureView | Finding:
    try:
        with av.open(source, options={"rtsp_transport": "tcp"}, timeout=TIMEOUTS_S) as container:
            return view_of(0, next(container.decode(video=0)))
    except av.HTTPUnauthorizedError:
        return Finding("FAIL", subject, "refuses its login", "Check the password; write / and # in it as %2F and %23")
    except av.FFmpegError as error:  # its own text holds the password
        return Finding("FAIL", subject, f"cannot be read: {error.strerror}", _CURES["camera"])
    except (StopIteration, IndexError):
        return Finding("FAIL", subject, "sends no video", "Use the address of its main stream, in H.264 or H.265")


def try_line(site: Site, barn: Barn, line: ModbusLine) -> Iterator[Finding]:
    """Only while rfid is stopped: a line has one master."""
    try:
        with Transport(line) as wire:
            wire.open()
            master = Master(line, wire)
            for nest, reader in barn.readers.items():
                if reader.line == line.id:
                    subject = f"reader {barn.id}/{nest}"
                    found = scan.examine(master, reader.unit, site.profiles[reader.profile], set_mode=False)
                    if found and found.registers:
                        yield Finding("ok", subject, f"answers: {found.meaning}")
                    else:
                        yield Finding("FAIL", subject, found.meaning if found else "does not answer", _CURES["reader"])
    except LineDown as fault:
        yield Finding("FAIL", f"line {barn.id}/{line.id}", str(fault), "Check the adapter or gateway, and its port")


def judge(place: Place, pulse: Pulse | None, *, ours: bool) -> Finding:
    """Another maker's device need send no heartbeats."""
    kind, subject = place[0], "{} {}/{}".format(*place)
    if pulse is None and not ours:
        return Finding("warn", subject, "is another device's, and sends no heartbeats", "See that its nests change")
    if pulse is None or pulse.age_s > SILENT_S:
        seen = f"was last heard {pulse.age_s / 60:.0f} minutes ago" if pulse else "has not been heard"
        return Finding("FAIL", subject, seen, "Check that the barn's box has power, and run the doctor on it")
    if not pulse.ok:
        return Finding("FAIL", subject, pulse.detail or "is down", _CURES[kind])
    if abs(pulse.lead_s) > WRONG_S:
        return Finding("FAIL", subject, f"its clock is out by {pulse.lead_s:+.0f} s", "Give its barn a time server")
    return Finding("ok", subject, pulse.detail or "reports that it is well")


def recorded_pulses(postgres_url: str) -> dict[Place, Pulse]:
    query = """SELECT kind, barn, device, ok, detail,
        date_part('epoch', now() - heard), date_part('epoch', time - heard)
        FROM devices"""
    with store.connect(postgres_url) as connection:
        return {row[:3]: Pulse(*row[3:]) for row in connection.execute(query)}


def heard_pulses(mqtt_url: str, wanted: set[Place]) -> dict[Place, Pulse]:
    pulses: dict[Place, Pulse] = {}
    deadline_s = time.monotonic() + LISTEN_S
    with Bus(mqtt_url, f"doctor-{secrets.token_hex(4)}", [topics.READER_HEARTBEAT.filter()], announce=False) as bus:
        while wanted - pulses.keys() and time.monotonic() < deadline_s:
            for _, barn, nest, message in bus.receive(1):
                beat = cast(Heartbeat, message)
                pulses["reader", barn, nest] = Pulse(beat.ok, beat.detail, 0, beat.time.timestamp() - time.time())
    return pulses
