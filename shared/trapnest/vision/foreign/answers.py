"""What is known of someone else's model: from its own metadata, and from a small file that a person puts beside it."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, ValidationError

from trapnest.errors import InputError, first_fault
from trapnest.site.section import Section
from trapnest.vision.foreign.layouts import LAYOUTS
from trapnest.vision.native import Side

MAX_BYTES = 1 << 20


def _layout(text: object) -> str:
    name = str(text).strip().lower()
    name = {"yolo11": "yolov8", "yolov11": "yolov8", "yolov10": "yolo26", "yolov26": "yolo26"}.get(name, name)
    if name not in LAYOUTS:
        raise ValueError(f"use one of {', '.join(LAYOUTS)}")
    return name


def _names(given: object) -> object:
    """A list, words between commas, or names by number as in data.yaml."""
    if isinstance(given, dict):
        return [given.get(str(index), given.get(index)) for index in range(len(given))]
    return given.split(",") if isinstance(given, str) else given


class Answers(Section):
    layout: Annotated[str, BeforeValidator(_layout)] | None = Field(None, description="The family that made it")
    classes: Annotated[list[Annotated[str, Field(min_length=1, max_length=200)]], BeforeValidator(_names)] = Field(
        [], description="In the order of their numbers"
    )
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(
        {}, description="By class, the model's own score that counts as a sighting; 0.5 where none is given"
    )
    input_px: Side | None = Field(None, description="The size that it was trained at, if the file takes any size")


def read_answers(path: Path) -> Answers:
    if not path.exists():
        return Answers()
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_BYTES >> 20} MB. It needs only a few lines; see docs/guides/models.md"
        )
    try:
        return Answers.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader) or {})
    except ValidationError as error:
        raise InputError(f"{path}: {first_fault(error)}. See docs/guides/models.md") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())[:200]}") from None


def stated(metadata: Mapping[str, str], key: str) -> Any:
    """Ultralytics writes its metadata as Python literals. None if it is absent or something else."""
    try:
        return ast.literal_eval(metadata.get(key, "None")[:MAX_BYTES])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def stated_classes(metadata: Mapping[str, str]) -> list[str]:
    try:
        return Answers(classes=stated(metadata, "names") or []).classes
    except ValidationError:
        return []
