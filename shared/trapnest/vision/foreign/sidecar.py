"""Reads what is stated about another project's model: in its ONNX metadata, and in a YAML sidecar file beside it."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field, ValidationError

from trapnest.coded_text import coded, verbatim
from trapnest.errors import InputError, first_fault
from trapnest.site.section import Section
from trapnest.vision.foreign.layouts import LAYOUTS
from trapnest.vision.native import Side

MAX_BYTES = 1 << 20  # of a sidecar or a metadata value, so that parsing either is quick
_MAX_CAUSE_LENGTH = 200  # characters of the YAML parser's message
_LAYOUT_ALIASES = {"yolo11": "yolov8", "yolov11": "yolov8", "yolov10": "yolo26", "yolov26": "yolo26"}


def _parse_layout(text: object) -> str:
    name = str(text).strip().lower()
    name = _LAYOUT_ALIASES.get(name, name)
    if name not in LAYOUTS:
        raise ValueError(coded("model.unknown_layout_name", "use one of {layouts}", layouts=list(LAYOUTS)))
    return name


def _parse_class_names(given: object) -> object:
    """Accepts a list, words between commas, or names by number as in data.yaml."""
    if isinstance(given, dict):
        return [given.get(str(index), given.get(index)) for index in range(len(given))]
    if isinstance(given, str):
        return given.split(",")
    return given


_ClassName = Annotated[str, Field(min_length=1, max_length=200)]


class ModelSidecar(Section):
    """The contents of `MODEL.onnx.yaml`, in which a person states what the model does not say of itself."""

    layout: Annotated[str, BeforeValidator(_parse_layout)] | None = Field(
        None, description="The family of the model, such as yolov8"
    )
    classes: Annotated[list[_ClassName], BeforeValidator(_parse_class_names)] = Field(
        [], description="The names of its classes, in the order of their numbers"
    )
    thresholds: dict[str, Annotated[float, Field(gt=0, lt=1)]] = Field(
        {}, description="For each class, the model's own score from which a box counts. It is 0.5 where none is given"
    )
    input_px: Side | None = Field(None, description="The size that it was trained at, if the file takes any size")


def read_sidecar(path: Path) -> ModelSidecar:
    """Returns the file's contents, or an empty sidecar if there is no file."""
    if not path.exists():
        return ModelSidecar()
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            coded(
                "model.sidecar_too_large",
                "{file} is larger than {mb} MB. It needs only a few lines; see docs/guides/models.md",
                file=path,
                mb=MAX_BYTES >> 20,
            )
        )
    try:
        return ModelSidecar.model_validate(yaml.load(path.read_bytes(), yaml.BaseLoader) or {})
    except ValidationError as error:
        fault = first_fault(error)
        reason = coded("model.sidecar_invalid", "{file}: {fault}. See docs/guides/models.md", file=path, fault=fault)
    except (yaml.YAMLError, RecursionError) as error:
        cause = verbatim(" ".join(str(error).split())[:_MAX_CAUSE_LENGTH])
        reason = coded("model.sidecar_not_yaml", "{file} is not valid YAML: {cause}", file=path, cause=cause)
    raise InputError(reason)


def metadata_value(metadata: Mapping[str, str], key: str) -> Any:
    """Returns a value that is written as a Python literal, as Ultralytics does, or None if there is no such value."""
    try:
        return ast.literal_eval(metadata.get(key, "None")[:MAX_BYTES])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def metadata_classes(metadata: Mapping[str, str]) -> list[str]:
    try:
        return ModelSidecar(classes=metadata_value(metadata, "names") or []).classes
    except ValidationError:
        return []
