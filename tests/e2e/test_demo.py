import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.barnyard import eventually
from tests.proto import faults_in

ROOT = Path(__file__).parents[2]


def test_the_demo_is_right_and_keeps_to_proto_when_run_from_the_wheel_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "wheel")
    command = ["env", f"PYTHONPATH={tmp_path / 'wheel'}", sys.executable, "-m", "trapnest_cli"]

    def start(*words):
        return subprocess.Popen([*command, *words], cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    with start("demo", "--check", "--data", tmp_path) as demo:
        try:
            runtime = eventually(lambda: next(tmp_path.glob("demo-*/site/runtime.json"), None), timeout_s=120)
            with start("record", "--all", "--data", runtime.parent, "--out", "bus.jsonl", "--minutes", "7") as record:
                output = demo.communicate(timeout=400)[0]
                record.send_signal(signal.SIGINT)
                assert "not JSON" not in record.communicate()[0]
        finally:
            demo.terminate()
    messages = [json.loads(line) for line in (tmp_path / "bus.jsonl").read_bytes().splitlines()]
    assert faults_in(messages) == []
    assert {"frames", "detections", "tag", "visit", "receipt"} <= {each["topic"].split("/")[-1] for each in messages}
    assert demo.returncode == 0, output
    assert "12 of 12" in output
