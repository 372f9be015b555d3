"""The wild-bird warning: its rules, a still zone's CPU, the time from a bird to its coil, and its page's route."""

import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, cast

import av
import cv2
import httpx
import yaml
from redis import Redis

from trapnest import store, topics
from trapnest.clocks import utc_datetime
from trapnest.messages import Box, Detections
from trapnest.site import Site
from trapnest.vision.model import Model
from trapnest_camera.decode_scheduler import DecodeScheduler
from trapnest_camera.video_file import VideoFile
from trapnest_camera.zone_motion_gate import ZoneMotionGate
from trapnest_detector.zones.zone_detection import examine_zone
from trapnest_guard.guard import BarnGuard
from trapnest_host.local_site import LocalSite
from trapnest_host.ports import free_port
from trapnest_sim.drawing import BarnScene
from trapnest_sim.readers import ReaderLine
from trapnest_sim.relays import SimulatedRelay
from trapnest_sim.script import CameraScript, NestScript, ScriptedStay
from trapnest_sim.video import Encoding, write_pictures

LOOKS = 20_000
ARRIVALS_S = (6.2, 8.6, 11.0, 13.4)  # spread evenly between keyframes, which are 2 s apart
STILL_S = 60
SEASON_D, ZONES, SIGHTINGS_A_DAY = 180, 4, 10
CAMERA = CameraScript("mast", (NestScript("bed", 0, (ScriptedStay("999000000000001", 10, 99),)),))
_SEASONS = """
    INSERT INTO vigils SELECT z || '/' || h, 1, false, 'field', 'z' || z, start, start + interval '1 h'
    FROM generate_series({first}, {last}) z, generate_series(1, {days} * 24) h,
        LATERAL (SELECT date_trunc('hour', now()) - h * interval '1 h') t (start);
    INSERT INTO wild_sightings SELECT z || '/' || n, 1, false, 'field', 'z' || z, 'bird', start, start,
        start + interval '20 s', true, 1, 0.9,
        jsonb_build_array(jsonb_build_object('deterrent', 'horn', 'time', start)), null, null, null, now()
    FROM generate_series({first}, {last}) z, generate_series(1, {days} * {daily}) n,
        LATERAL (SELECT now() - n * interval '1 day' / {daily}) t (start);
    ANALYZE"""


def field(port: str) -> dict[str, Any]:
    """A camera, a zone and a horn for each arrival."""
    places = range(len(ARRIVALS_S))
    zones = [{"id": f"z{at}", "species": ["bird"], "deterrents": [f"horn{at}"]} for at in places]
    cameras = [{"id": f"mast{at}", "source": f"{at}.mp4", "zones": [zones[at]]} for at in places]
    horns = [{"id": f"horn{at}", "modbus": {"line": "relays", "coil": at}} for at in places]
    barn = {"id": "field", "lines": [{"id": "relays", "port": port}], "cameras": cameras, "deterrents": horns}
    return {"timezone": "Asia/Shanghai", "barns": [barn]}


def rules(site: Site) -> None:
    bird, began_s = Box(label="bird", score=0.9, box=(0.4, 0.4, 0.5, 0.6)), time.time()
    looks = (Detections(time=utc_datetime(began_s + n), boxes=[bird] * (n % 60 < 20)) for n in range(LOOKS))
    payloads, topic = [look.model_dump_json().encode() for look in looks], topics.DETECTIONS.topic("field", "mast0")
    guard, before_s = BarnGuard(site.barns[0], site.zone, began_s), time.process_time()
    events = [topics.decode(topic, payload) for payload in payloads]
    decoded_s = time.process_time()
    for number, event in enumerate(events):
        guard.handle(event, began_s + number, {"horn0"})
    spent_s = time.process_time() - decoded_s
    print(f"Rules: {LOOKS / spent_s:,.0f} looks a CPU second, {spent_s / (decoded_s - before_s):.1f}x parsing them")


def still_zone(site: Site, path: Path) -> None:
    scene = BarnScene(CAMERA, (1280, 720))
    pictures = [scene.frame(number / 10) for number in range(7)]
    write_pictures((pictures[n % 7] for n in range(10 * STILL_S)), path, Encoding((1280, 720), 10))
    camera, model, before_s = site.barns[0].cameras[0], Model.load(), time.process_time()
    with VideoFile(path) as video:
        watcher = DecodeScheduler(camera, video.decoder(), sentry := ZoneMotionGate(camera.zones, site.zone))
        for look in (look for timed in video.packets(time.time()) for look in watcher.feed(timed)):
            sentry.hear("z0", examine_zone(model, camera.zones[0], look))
    watched_s = time.process_time()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        sum(1 for _ in container.decode(video=0))
    spent_s, decoding_s = watched_s - before_s, time.process_time() - watched_s
    print(f"A still zone at 720p: {spent_s / STILL_S:.2%} of a core, {spent_s / decoding_s:.2f}x decoding its stream")


def arrivals(farm: LocalSite, relay: SimulatedRelay) -> None:
    deadline_s = time.monotonic() + 60
    while len(lit := {c.coil: c.time_s for c in relay.clicks if c.on}) < len(ARRIVALS_S):
        if time.monotonic() > deadline_s:
            raise SystemExit(f"Only {len(lit)} of {len(ARRIVALS_S)} horns sounded")
        farm.tend()
    redis, delays_s = Redis.from_url(farm.urls["redis"]), []
    for at, arrival_s in enumerate(ARRIVALS_S):
        began = redis.hget(next(redis.scan_iter(f"camera:field/mast{at}:video:*")), "start_s")
        delays_s.append(lit[at] - float(cast(bytes, began)) - arrival_s)
    print(f"From a bird to her coil: {min(delays_s):.1f} to {max(delays_s):.1f} s, median {median(delays_s):.1f} s")


def route(farm: LocalSite) -> None:
    login, took_s = {"Authorization": f"Bearer {farm.token}"}, []
    with store.connect(farm.urls["postgres"]) as record, httpx.Client(headers=login, trust_env=False) as api:
        for first, last in ((1, ZONES), (ZONES + 1, 10 * ZONES)):
            record.execute(_SEASONS.format(first=first, last=last, days=SEASON_D, daily=SIGHTINGS_A_DAY).encode())
            answers = (api.get(f"{farm.api}/api/v1/sighting-hours?barn=field").raise_for_status() for _ in range(5))
            took_s.append(median(answer.elapsed.total_seconds() for answer in answers))
            print(f"By hour, over {last * SEASON_D * SIGHTINGS_A_DAY:,} sightings: {1000 * took_s[-1]:.0f} ms")
    print(f"Ten times the season takes {took_s[1] / took_s[0]:.1f}x as long")


def main() -> None:
    cv2.setNumThreads(0)
    port, relay = f"tcp://127.0.0.1:{free_port()}", SimulatedRelay()
    with tempfile.TemporaryDirectory(prefix="trapnest-") as name, ReaderLine(port, {1: relay}):
        folder, site, scene = Path(name), Site.model_validate(field(port)), BarnScene(CAMERA, (480, 320))
        rules(site)
        still_zone(site, folder / "still.mp4")
        empty, occupied = scene.frame(0), scene.frame(20)
        for at, arrival_s in enumerate(ARRIVALS_S):
            pictures = (occupied if number >= 10 * arrival_s else empty for number in range(250))
            write_pictures(pictures, folder / f"{at}.mp4", Encoding(scene.size, 10))
        (folder / "site.yaml").write_text(yaml.safe_dump(field(port)))
        with LocalSite(folder / "site.yaml", folder / "data") as farm:
            arrivals(farm, relay)
            route(farm)


if __name__ == "__main__":
    main()
