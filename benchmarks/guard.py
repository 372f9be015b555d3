"""Times the wild-bird warning: its rules, a still zone's CPU, the delay from a bird to its coil, and its route."""

import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, cast

import av
import cv2
import yaml
from redis import Redis

from benchmarks.local_servers import api_client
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
FPS = 10
ARRIVALS_S = (6.2, 8.6, 11.0, 13.4)  # spread evenly between keyframes, which are 2 s apart
ARRIVAL_VIDEO_S = 25
STILL_S = 60
STILL_SIZE = (1280, 720)
SEASON_D = 180
ZONES = 4
SIGHTINGS_A_DAY = 10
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


def site_document(relay_port: str) -> dict[str, Any]:
    """Returns a site with a camera, a zone and a horn for each arrival."""
    cameras = []
    horns = []
    for number in range(len(ARRIVALS_S)):
        zone = {"id": f"z{number}", "species": ["bird"], "deterrents": [f"horn{number}"]}
        cameras.append({"id": f"mast{number}", "source": f"{number}.mp4", "zones": [zone]})
        horns.append({"id": f"horn{number}", "modbus": {"line": "relays", "coil": number}})
    barn = {"id": "field", "lines": [{"id": "relays", "port": relay_port}], "cameras": cameras, "deterrents": horns}
    return {"timezone": "Asia/Shanghai", "barns": [barn]}


def measure_rules(site: Site) -> None:
    """Times the guard's rules on a look each second, with a bird in the first 20 of each minute."""
    bird = Box(label="bird", score=0.9, box=(0.4, 0.4, 0.5, 0.6))
    began_s = time.time()
    payloads = []
    for second in range(LOOKS):
        boxes = [bird] if second % 60 < 20 else []
        payloads.append(Detections(time=utc_datetime(began_s + second), boxes=boxes).model_dump_json().encode())
    topic = topics.DETECTIONS.topic("field", "mast0")
    guard = BarnGuard(site.barns[0], site.zone, began_s)

    before_s = time.process_time()
    events = [topics.decode(topic, payload) for payload in payloads]
    parsing_s = time.process_time() - before_s

    before_s = time.process_time()
    for second, event in enumerate(events):
        guard.handle(event, began_s + second, {"horn0"})
    rules_s = time.process_time() - before_s
    print(f"Rules: {LOOKS / rules_s:,.0f} looks a CPU second, {rules_s / parsing_s:.1f}x parsing them")


def measure_still_zone(site: Site, path: Path) -> None:
    """Times the camera's and the detector's work on a zone where nothing moves, beside decoding every frame."""
    scene = BarnScene(CAMERA, STILL_SIZE)
    pictures = [scene.frame(number / FPS) for number in range(7)]  # they differ only in their noise
    frames = (pictures[number % len(pictures)] for number in range(FPS * STILL_S))
    write_pictures(frames, path, Encoding(STILL_SIZE, FPS))
    camera = site.barns[0].cameras[0]
    model = Model.load()

    before_s = time.process_time()
    with VideoFile(path) as video:
        gate = ZoneMotionGate(camera.zones, site.zone)
        scheduler = DecodeScheduler(camera, video.decoder(), gate)
        for packet in video.packets(time.time()):
            for look in scheduler.feed(packet):
                gate.on_detections("z0", examine_zone(model, camera.zones[0], look))
    ours_s = time.process_time() - before_s

    before_s = time.process_time()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for _ in container.decode(video=0):
            pass
    decoding_s = time.process_time() - before_s
    print(f"A still zone at 720p: {ours_s / STILL_S:.2%} of a core, {ours_s / decoding_s:.2f}x decoding its stream")


def write_arrival_videos(folder: Path) -> None:
    scene = BarnScene(CAMERA, (480, 320))
    empty = scene.frame(0)
    occupied = scene.frame(20)
    for number, arrival_s in enumerate(ARRIVALS_S):
        pictures = (occupied if frame >= FPS * arrival_s else empty for frame in range(FPS * ARRIVAL_VIDEO_S))
        write_pictures(pictures, folder / f"{number}.mp4", Encoding(scene.size, FPS))


def measure_arrivals(farm: LocalSite, relay: SimulatedRelay) -> None:
    """Times the live system from a bird's first frame until her horn's coil is switched on."""
    switched_on_s = _await_horns(farm, relay)
    redis = Redis.from_url(farm.urls["redis"])
    delays_s = []
    for number, arrival_s in enumerate(ARRIVALS_S):
        video_key = next(redis.scan_iter(f"camera:field/mast{number}:video:*"))
        video_start_s = float(cast(bytes, redis.hget(video_key, "start_s")))
        delays_s.append(switched_on_s[number] - video_start_s - arrival_s)
    print(f"From a bird to her coil: {min(delays_s):.1f} to {max(delays_s):.1f} s, median {median(delays_s):.1f} s")


def _await_horns(farm: LocalSite, relay: SimulatedRelay) -> dict[int, float]:
    """Returns when each coil was switched on."""
    deadline_s = time.monotonic() + 60
    while True:
        switched_on_s = {change.coil: change.time_s for change in relay.coil_changes if change.on}
        if len(switched_on_s) >= len(ARRIVALS_S):
            return switched_on_s
        if time.monotonic() > deadline_s:
            raise SystemExit(f"Only {len(switched_on_s)} of {len(ARRIVALS_S)} horns sounded")
        farm.poll()


def measure_route(farm: LocalSite) -> None:
    """Times the sightings by hour for a season of a few zones, and then of ten times as many."""
    times_s = []
    with store.connect(farm.urls["postgres"]) as record, api_client(farm.api, farm.token, timeout_s=5) as api:
        for first, last in ((1, ZONES), (ZONES + 1, 10 * ZONES)):
            record.execute(_SEASONS.format(first=first, last=last, days=SEASON_D, daily=SIGHTINGS_A_DAY).encode())
            answers = (api.get("sighting-hours?barn=field").raise_for_status() for _ in range(5))
            took_s = median(answer.elapsed.total_seconds() for answer in answers)
            print(f"By hour, over {last * SEASON_D * SIGHTINGS_A_DAY:,} sightings: {1000 * took_s:.0f} ms")
            times_s.append(took_s)
    print(f"Ten times the season takes {times_s[1] / times_s[0]:.1f}x as long")


def main() -> None:
    cv2.setNumThreads(0)
    relay_port = f"tcp://127.0.0.1:{free_port()}"
    relay = SimulatedRelay()
    document = site_document(relay_port)
    site = Site.model_validate(document)
    with tempfile.TemporaryDirectory(prefix="trapnest-") as scratch, ReaderLine(relay_port, {1: relay}):
        folder = Path(scratch)
        measure_rules(site)
        measure_still_zone(site, folder / "still.mp4")
        write_arrival_videos(folder)
        (folder / "site.yaml").write_text(yaml.safe_dump(document))
        with LocalSite(folder / "site.yaml", folder / "data") as farm:
            measure_arrivals(farm, relay)
            measure_route(farm)


if __name__ == "__main__":
    main()
