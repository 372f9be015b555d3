import yaml

from tests.barnyard import DAWN, write_site
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Heartbeat, ServiceProblem
from trapnest.topics import Event
from trapnest_cli.main import main
from trapnest_host.ports import free_port
from trapnest_sim.live import RealTimeBarn
from trapnest_sim.script import CameraScript, NestScript, Script
from trapnest_sim.video import Encoding


def verdicts(text):
    return {line[6:].partition(":")[0]: line[:4].strip() for line in text.splitlines() if line[4:6] == "  "}


def test_the_doctor_tries_each_camera_and_reader_and_shows_no_password(tmp_path, capsys):
    script = Script((CameraScript("cam1", (NestScript("n01", 1, ()),)),), 60)
    with RealTimeBarn(script, tmp_path / "barn", Encoding((480, 320), 5, keyframe_s=1)) as barn:
        site = yaml.safe_load(barn.site_path.read_text())
        name = site["barns"][0]["id"]
        cameras = site["barns"][0]["cameras"]
        unwired = cameras[0]["nests"][0] | {"id": "n02", "reader": cameras[0]["nests"][0]["reader"] | {"unit": 9}}
        cameras.append({"id": "cam2", "source": f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/", "nests": [unwired]})
        (tmp_path / "site.yaml").write_text(yaml.safe_dump(site))
        assert main(["doctor", "--site", str(tmp_path / "site.yaml")]) == 1
    output = capsys.readouterr().out
    wanted = {"camera {}/cam1": "ok", "camera {}/cam2": "FAIL", "reader {}/n01": "ok", "reader {}/n02": "FAIL"}
    assert {subject.format(name): verdict for subject, verdict in wanted.items()}.items() <= verdicts(output).items()
    assert "A and B wires" in output and "hunter2" not in output


def test_the_doctor_names_an_unsafe_redis_a_missing_service_and_a_wrong_clock(
    monkeypatch, capsys, tmp_path, mqtt_url, pixels_url, postgres_url, record
):
    settings = {
        "MQTT_URL": mqtt_url,
        "REDIS_URL": pixels_url,
        "POSTGRES_URL": postgres_url,
        "SITE": write_site(tmp_path),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"TRAPNEST_{name}", str(value))
    record(Event(topics.CAMERA_HEARTBEAT, "north", "cam1", Heartbeat(time=DAWN)))
    with Bus(mqtt_url, "counter") as counter:
        counter.report_problems([ServiceProblem(kind="wrong_clock", subject="north/reader n01", amount=3600)])
        assert main(["doctor", "--data", str(tmp_path)]) == 1
    output = capsys.readouterr().out
    failing = {subject for subject, verdict in verdicts(output).items() if verdict == "FAIL"}
    assert failing >= {"redis", "recorder", "camera north/cam1", "clock of north/reader n01"}
    assert not failing & {"broker", "postgres", "counter", "trainer"}
    assert "appendonly yes" in output
