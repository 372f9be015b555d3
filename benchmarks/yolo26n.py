"""Exports Ultralytics YOLO26n, the peer that detection is measured against.

Ultralytics is AGPL, so it is installed apart and never by Trapnest: `pip install --target FOLDER ultralytics`.
The network is built from its description, with random weights. Its time does not depend on them, so use it for
timing alone.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from trapnest.errors import InputError

_EXPORT = """
import sys
from ultralytics import YOLO, settings
settings.update(sync=False)
YOLO("yolo26n.yaml").export(format="onnx", imgsz=int(sys.argv[1]), simplify=False)
"""


def export_yolo26n(out: Path, ultralytics: Path | None = None, side_px: int = 320) -> Path:
    """Writes the ONNX file, unless it is there. `ultralytics` is the folder that the package was installed into."""
    if out.exists():
        return out
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": scratch}
        if ultralytics:
            environment["PYTHONPATH"] = str(ultralytics.resolve())
        command = [sys.executable, "-c", _EXPORT, str(side_px)]
        result = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
        if result.returncode:
            _, _, last_line = result.stderr.strip().rpartition("\n")
            raise InputError(
                f"Cannot export YOLO26n: {last_line}. "
                "Run `pip install --target FOLDER ultralytics onnx`, and name that folder with --ultralytics"
            )
        out.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(Path(scratch, "yolo26n.onnx"), out)
    return out
