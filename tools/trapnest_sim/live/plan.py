"""Describes a live barn to the process that plays it, and to the services as a site file.

The barn and its player share three files in the barn's folder.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from trapnest_sim.readers import PROFILE
from trapnest_sim.script import CameraScript, NestScript, Script, polygon
from trapnest_sim.video import Encoding

PLAN_FILE = "plan.json"
READY_FILE = "ready"  # the player makes it once its cameras and readers answer
START_FILE = "began"  # holds the script's start, in seconds since 1970

READERS_PER_LINE = 32  # the most that RS-485 carries without a repeater
BEFORE_START_S = -5.0  # the time in its script of a barn that has not begun: no goose has reached the aisle
_READER_TIMEOUT_S = 1  # on a loaded machine, simulated readers answer more slowly than real ones


@dataclass(frozen=True)
class CameraPlan:
    """One camera, with a script of its own. It loops its clip if it has one, and is otherwise drawn as it goes."""

    script: Script
    clip: Path | None = None
    offset_s: float = 0

    @property
    def camera(self) -> CameraScript:
        return self.script.cameras[0]


class ReaderWiring(NamedTuple):
    """The line and the Modbus unit of one nest's reader."""

    camera_plan: CameraPlan
    nest: NestScript
    line: int
    unit: int


def wire_readers(cameras: tuple[CameraPlan, ...]) -> Iterator[ReaderWiring]:
    """Gives each nest a reader, filling one line before the next."""
    nests = [(camera_plan, nest) for camera_plan in cameras for nest in camera_plan.camera.nests]
    for number, (camera_plan, nest) in enumerate(nests):
        line, position = divmod(number, READERS_PER_LINE)
        yield ReaderWiring(camera_plan, nest, line, unit=position + 1)


@dataclass(frozen=True)
class PlaybackPlan:
    """All that the player needs: the cameras, and the ports on which to serve them and the readers."""

    cameras: tuple[CameraPlan, ...]
    encoding: Encoding
    rtsp_port: int
    line_ports: tuple[str, ...]

    def url(self, camera_plan: CameraPlan) -> str:
        return f"rtsp://127.0.0.1:{self.rtsp_port}/{camera_plan.camera.id}"

    def site(self, timezone: str) -> dict[str, object]:
        """Returns the document of a site file for this barn."""
        readers = {
            reader.nest.id: {"line": _line_id(reader.line), "unit": reader.unit, "profile": PROFILE["id"]}
            for reader in wire_readers(self.cameras)
        }
        cameras = [self._camera_document(camera_plan, readers) for camera_plan in self.cameras]
        lines = [
            {"id": _line_id(line), "port": port, "timeout_s": _READER_TIMEOUT_S}
            for line, port in enumerate(self.line_ports)
        ]
        barn = {"id": self.cameras[0].script.barn, "lines": lines, "cameras": cameras}
        return {"timezone": timezone, "species": "goose", "reader_profiles": [PROFILE], "barns": [barn]}

    def _camera_document(self, camera_plan: CameraPlan, readers: Mapping[str, object]) -> dict[str, object]:
        nests = [
            {"id": nest.id, "polygon": polygon(place), "reader": readers[nest.id]}
            for place, nest in enumerate(camera_plan.camera.nests)
        ]
        return {"id": camera_plan.camera.id, "source": self.url(camera_plan), "nests": nests}


def _line_id(line: int) -> str:
    return f"row{line + 1}"
