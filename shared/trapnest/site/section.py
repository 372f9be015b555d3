"""The base class of the site file's sections, and the types of field that several of them use."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from trapnest.coded_text import CodedText, coded
from trapnest.geometry import Point, area

MASK = "***"
"""Stands for a secret in what a page shows."""
MAX_QUOTED = 80  # characters of a wrong value that a fault repeats
NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f]*$"

_EDGE_TOLERANCE = 0.01  # drawing tools put a corner on the picture's edge at 1.0004
_MIN_AREA = 1e-4  # of the picture: 14 pixels square at 1080p

HashableT = TypeVar("HashableT", bound=Hashable)


def _check_id(text: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", text):
        raise ValueError(
            coded(
                "site.bad_id",
                "{value!r} cannot be an id. Use up to 64 letters, digits, '-', '_' and '.', such as n01",
                value=text[:MAX_QUOTED],
            )
        )
    return text


def _check_polygon(corners: list[Point]) -> list[Point]:
    if len(corners) < 3:
        raise ValueError(
            coded(
                "site.too_few_corners", "it needs at least three corners, such as [[0.1, 0.2], [0.4, 0.2], [0.4, 0.8]]"
            )
        )
    if not all(_is_fraction(x) and _is_fraction(y) for x, y in corners):
        raise ValueError(
            coded(
                "site.corners_in_pixels",
                "corners are fractions from 0 to 1. Divide pixels by the picture's width and height",
            )
        )
    clamped = [(_clamp(x), _clamp(y)) for x, y in corners]
    if area(clamped) < _MIN_AREA:
        raise ValueError(
            coded("site.empty_polygon", "these corners enclose nothing. List them in order around its edge")
        )
    return clamped


def _is_fraction(value: float) -> bool:
    return -_EDGE_TOLERANCE <= value <= 1 + _EDGE_TOLERANCE


def _clamp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def lower_case(value: object) -> object:
    """Trims text and puts it in lower case. Anything else is left for pydantic to refuse."""
    return value.strip().lower() if isinstance(value, str) else value


Id = Annotated[str, AfterValidator(_check_id)]
Polygon = Annotated[list[Point], AfterValidator(_check_polygon), Field(max_length=100)]
AnyCase = BeforeValidator(lower_case)


class Section(BaseModel):
    """A mapping in the site file. Keys may be in any letter case. An unknown key is refused as a likely typo."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, section: object) -> object:
        if not isinstance(section, dict):
            return section
        given = {str(key).strip().lower(): value for key, value in section.items() if value is not None}
        if unknown := given.keys() - cls.model_fields.keys():
            raise _unknown_key_error(min(unknown), list(cls.model_fields))
        return given


def _unknown_key_error(key: str, known: list[str]) -> PydanticCustomError:
    if similar := get_close_matches(key, known, n=1):
        fault = coded(
            "site.misspelt_key", "'{key}' is not a setting here. Did you mean {similar!r}?", key=key, similar=similar[0]
        )
    else:
        fault = coded("site.unknown_key", "'{key}' is not a setting here. Use one of: {known}", key=key, known=known)
    # The loader finds the line by `key`, and `validation_reason` finds the code in `error`, as for any ValueError.
    return PydanticCustomError("unknown_key", "{text}", {"key": key, "error": ValueError(fault), "text": fault.text})


def first_repeated(values: Iterable[HashableT]) -> HashableT | None:
    return next((value for value, count in Counter(values).items() if count > 1), None)


def require_unique(what: CodedText, values: Iterable[str]) -> None:
    """Raises a ValueError if a value is repeated. `what` names the values in the plural, such as "cameras' ids"."""
    repeated = first_repeated(values)
    if repeated is not None:
        raise ValueError(
            coded("site.repeated", "two {what} are both {value!r}. Give each its own", what=what, value=repeated)
        )
