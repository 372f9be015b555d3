"""The bodies that the review's routes take and give."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from trapnest.coded_text import CodedText, Value
from trapnest.messages import Count, Tag
from trapnest_api.visits.schemas import VisitRow

_REASON_PREFIX = "reason."


class CorrectionRow(BaseModel):
    """A person's correction of a visit, with what the visit said before."""

    id: int
    visit: str
    barn: str
    nest: str
    start: datetime
    time: datetime
    author: str
    tag: str | None
    bird: str | None
    eggs: int
    former_tag: str | None
    former_bird: str | None
    former_eggs: int | None
    undone: datetime | None
    undone_by: str | None


class VisitReason(BaseModel):
    """One of a visit's reasons. Its code is that in the visit's `reasons_coded`, without the prefix `reason.`."""

    text: str
    code: str | None = Field(description="Null for a sentence that this release does not know")
    values: dict[str, str | int | None] = Field(
        description="A name that ends in `_s` holds seconds, and any other holds text. Null is unknown"
    )

    @classmethod
    def from_coded(cls, reason: CodedText) -> Self:
        if not reason.code.startswith(_REASON_PREFIX):
            return cls(text=reason.text, code=None, values={})
        values = {name: _seconds_or_text(name, value) for name, value in reason.values.items()}
        return cls(text=reason.text, code=reason.code.removeprefix(_REASON_PREFIX), values=values)


def _seconds_or_text(name: str, value: Value) -> str | int | None:
    if value is None:
        return None
    if name.endswith("_s") and isinstance(value, int):
        return value
    return str(value)


class LikelyBird(BaseModel):
    """A bird who may have made a visit."""

    tag: str
    bird: str | None = Field(description="Null for a band that is not enrolled")
    why: Literal["recorded", "candidate", "regular"] = Field(
        description="The visit names her; the counter suggests her; or she uses this nest and was in no other"
    )
    visits_here: int = Field(description="Within two weeks")
    last_egg: datetime | None = Field(description="Her last before this visit")


class VisitReview(BaseModel):
    """All that a person needs in order to judge one visit."""

    visit: VisitRow
    reasons: list[VisitReason]
    birds: list[LikelyBird]
    corrections: list[CorrectionRow] = Field(description="Newest first")


class NewCorrection(BaseModel):
    """The bird and the eggs that a person gives a visit."""

    model_config = ConfigDict(extra="forbid")

    tag: Tag | None = Field(description="The band that she wore; null if nobody can tell")
    eggs: Count


class BandMatch(BaseModel):
    """A band that a search found, and the bird who wore it."""

    tag: str
    bird: str | None
