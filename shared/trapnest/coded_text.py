"""Sentences as data: a code and values that a page can put into any language, beside the English.

The English is written once, where the sentence is made:

    coded("reader.no_answer", "Unit {unit} does not answer", unit=7)

Its translations stand under the same code in `services/trapnest_api/static/texts`. A test finds every call of `coded`,
so the code and the template must be literals. A code is part of the API and is stored, so its meaning never changes.
"""

import math
from collections.abc import Callable
from typing import Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

MAX_TEXT = 500  # characters, as for all free text in a message
# Limits on a sentence that comes from a peer. They are far above any that our services make.
MAX_PARTS = 256  # objects, lists, names and values. Each level of nesting takes eight, so this bounds the depth too
MAX_CHARACTERS = 8000  # of all its strings together
MAX_NUMBER = 1e18  # Postgres gives a larger one back as an integer that no 64-bit JSON writer can pass on

Scalar: TypeAlias = bool | int | float | str | None


class CodedText(BaseModel):
    """A sentence in English, with the code and the values from which a page can word it in another language."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    text: str = Field(description="In English")
    code: str = Field(description="The same for every sentence of this kind")
    values: dict[str, "Scalar | CodedText | list[Scalar | CodedText]"] = Field(
        {}, description="The particulars that the text mentions. A name that ends in `_s` holds seconds"
    )

    def __str__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash((self.code, self.text))

    def map_strings(self, change: Callable[[str], str]) -> Self:
        """Returns a copy in which the text, and every string among the values, has been passed through `change`."""
        values = {name: _map_strings(value, change) for name, value in self.values.items()}
        return self.model_copy(update={"text": change(self.text), "values": values})

    def shortened(self, limit: int = MAX_TEXT) -> Self:
        """Returns a copy that fits in a message and that Postgres can store."""
        return self.map_strings(lambda text: text[:limit].replace("\0", " "))


Value: TypeAlias = Scalar | CodedText | list[Scalar | CodedText]


def coded(code: str, template: str, /, **values: object) -> CodedText:
    """Fills the template as `str.format` does. A list is joined by commas, and a value may itself be a `CodedText`.

    Any other object that JSON cannot hold, such as a path, is kept as its text.
    """
    shown = {name: _shown(value) for name, value in values.items()}
    kept = {name: _kept(value) for name, value in values.items()}
    return CodedText(text=template.format_map(shown), code=code, values=kept)


def verbatim(text: str) -> CodedText:
    """Wraps words that are not Trapnest's own, such as a device's or a library's. A page shows them as a quotation."""
    return coded("verbatim", "{text}", text=text)


def is_within_limits(unchecked: object) -> bool:
    """Returns whether a peer's sentence, as parsed JSON, is cheap to validate and safe to store and pass on."""
    parts = [unchecked]
    characters = 0
    for part in parts:  # a breadth-first walk, in which the list grows as it is read
        if isinstance(part, str):
            characters += len(part)
            if characters > MAX_CHARACTERS or "\0" in part:
                return False
        elif isinstance(part, dict):
            parts += part.keys()
            parts += part.values()
        elif isinstance(part, list):
            parts += part
        elif isinstance(part, int | float) and abs(part) > MAX_NUMBER:
            return False
        if len(parts) > MAX_PARTS:
            return False
    return True


def _shown(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _kept(value: object) -> Value:
    if isinstance(value, list | tuple):
        return [_kept_item(item) for item in value]
    return _kept_item(value)


def _kept_item(value: object) -> Scalar | CodedText:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, Scalar | CodedText) else str(value)


def _map_strings(value: Value, change: Callable[[str], str]) -> object:
    match value:
        case str():
            return change(value)
        case CodedText():
            return value.map_strings(change)
        case list():
            return [_map_strings(item, change) for item in value]
    return value
