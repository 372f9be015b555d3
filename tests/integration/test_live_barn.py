"""The simulated barn as the services meet it: through its site file, over RTSP and Modbus."""

from datetime import timedelta
from itertools import islice

import av
import numpy as np
import psutil

from trapnest.modbus.master import ModbusMaster
from trapnest.modbus.transport import ModbusTransport
from trapnest.site import load_site
from trapnest_rfid.readers import BandReader
from trapnest_sim.live import Clip, LoopedBarn, RealTimeBarn
from trapnest_sim.script import CameraScript, NestScript, Script, ScriptedStay, band
from trapnest_sim.video import Encoding, write_video

SMALL = Encoding((480, 320), fps=10, keyframe_s=0.5)


def band_in(site, nest):
    barn = site.barns[0]
    reader = barn.readers[nest]
    [line] = (line.model_copy(update={"timeout_s": 5}) for line in barn.lines if line.id == reader.line)
    with ModbusTransport(line) as wire:
        read = BandReader(reader.unit, site.profiles[reader.profile]).poll(ModbusMaster(line, wire), 0)
    return read and read.tag


def frames_of(camera):
    options = {"rtsp_transport": "tcp", "analyzeduration": "1", "fpsprobesize": "0"}
    with av.open(camera.source, options=options, timeout=30) as stream:
        yield from stream.decode(video=0)


def difference(frame, picture):
    return np.abs(frame.to_ndarray(format="bgr24") - picture.astype(int))[60:160, 40:130].mean()


def test_no_goose_comes_until_the_barn_begins_and_then_pixels_and_registers_follow_the_script(tmp_path):
    anna = ScriptedStay(band(1, 1), 0.1, 600, eggs=1)
    script = Script((CameraScript("cam", (NestScript("a", 0, (anna,)), NestScript("b")), fidget_s=1e6),), 610)
    with RealTimeBarn(script, tmp_path, SMALL) as barn:
        site, empty = load_site(barn.site_path), barn.picture("cam")
        frames = frames_of(site.barns[0].cameras[0])
        assert difference(next(frames), empty) < 12 and band_in(site, "a") is None
        barn.begin()
        assert any(difference(frame, empty) > 25 for frame in islice(frames, 300))
        assert (band_in(site, "a"), band_in(site, "b")) == (anna.tag, None)
        [visit] = barn.truth()
        assert visit[:3] == ("north", "a", anna.tag) and visit.end == barn.began + timedelta(seconds=600)
        assert not barn.finished and anna.tag not in barn.site_path.read_text()
        frames.close()
        pids = barn.pids.values()
    assert len(pids) == 2 and not any(map(psutil.pid_exists, pids))


def test_a_clip_loops_on_many_cameras_with_time_running_on(tmp_path):
    camera = CameraScript("cam", tuple(NestScript(nest, 0, (ScriptedStay(band(1, 1), -9, 9),)) for nest in "abc"))
    write_video(camera, 1, tmp_path / "clip.mp4", SMALL)
    with LoopedBarn([Clip(tmp_path / "clip.mp4", camera, 1)], 12, tmp_path / "barn") as barn:
        site = load_site(barn.site_path)
        times_s = [frame.time for frame in islice(frames_of(site.barns[0].cameras[11]), 16) if frame.time is not None]
        assert len(times_s) >= 15 and np.allclose(np.diff(times_s), 0.1)
        assert len(site.barns[0].nests) == 36 and len(site.barns[0].lines) == 2
        tag = band_in(site, "n36")
        assert {visit.nest for visit in barn.truth() if visit.tag == tag} == {"n36"}
