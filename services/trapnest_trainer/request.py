"""What a user asks of a training run. It needs no torch, so a command can be checked before torch is loaded."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_ARCH = "nest"


@dataclass(frozen=True)
class TrainRequest:
    data: list[Path]
    out: Path
    minutes: float = 10
    steps: int | None = None  # in place of minutes, for a run that does not depend on the machine's speed
    arch: str | None = None
    start: Path | None = None
    backbone: str | None = None
    pretrained: bool = True
    width: float | None = None
    recipe: str | None = None
    strong: float | None = None  # the share of the minutes that the strong network gets
    scenes: float | None = None
    size: int | None = None
    nest_size: int | None = None
    by_kind: bool = False
    int8: bool = True
    threads: int | None = None
    seed: int = 0
