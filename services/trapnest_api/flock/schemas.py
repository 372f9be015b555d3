"""The requests and responses of the flock's routes."""

from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from trapnest.breeding.bird import MAX_ID_LENGTH, Fate, Sex
from trapnest.breeding.files.cells import parse_bird_id
from trapnest.breeding.files.headings import Headings
from trapnest.breeding.files.table_file import FileOptions
from trapnest.breeding.remarks import FlockError, Remark
from trapnest.coded_text import coded
from trapnest.messages import Tag, Time
from trapnest.times import DateOrder


def _check_label(text: str) -> str:
    """Holds a typed name to the same rules as one in a file."""
    try:
        label = parse_bird_id(text)
    except FlockError as error:
        raise ValueError(error.remark.as_coded_text()) from None
    if not label:
        raise ValueError(coded("flock.blank_label", "it cannot be blank"))
    return label


Label = Annotated[str, Field(min_length=1, max_length=MAX_ID_LENGTH), AfterValidator(_check_label)]
BirdRef = Annotated[Label, Field(description="A bird's id, or her band")]
Day = Annotated[date, Field(ge=date(1971, 1, 1), lt=date(2200, 1, 1))]


class Form(BaseModel):
    """The base of request bodies and query parameters. An unknown field is refused."""

    model_config = ConfigDict(extra="forbid")


class BirdDetails(Form):
    """A bird's details. A field that is left out stays as it is, and null clears it."""

    sex: Sex | None = None
    hatched: Day | None = None
    sire: BirdRef | None = None
    dam: BirdRef | None = None
    line: Label | None = None
    arrived: Day | None = Field(None, description="For a bird who was bought in")
    departed: Day | None = Field(None, description="Her last day in the flock")
    fate: Fate | None = None


class BirdNaming(Form):
    """The id, band and pen with which a bird is enrolled."""

    id: Label | None = Field(None, description="The id that she keeps for life. Without it, her band's number is used")
    band: Tag | None = None
    pen: Label | None = None

    def bird_id(self, default: str = "") -> str:
        """Returns the id that was given, or else the band, or else the default."""
        return self.id or self.band or default


class NewBird(BirdNaming, BirdDetails):
    """A bird to enrol."""

    @model_validator(mode="after")
    def _require_id_or_band(self) -> Self:
        if not self.bird_id():
            raise ValueError(coded("flock.id_or_band_needed", "give her an id or a band"))
        return self


class NewMove(Form):
    """A move of some birds to one pen."""

    birds: list[BirdRef] = Field(min_length=1, max_length=2000)
    pen: Label
    day: Day | None = Field(None, description="Today, unless given")


class NewBand(Form):
    """A band to give to a bird."""

    bird: BirdRef
    band: Tag
    since: Time | None = Field(None, description="Without it, all of its visits since its last wearer are hers")


class BirdFilter(Form):
    """Which birds to list."""

    search: Label | None = Field(None, description="Part of an id, or of any band that she has worn")
    sex: Sex | None = None
    pen: Label | None = None
    line: Label | None = None
    state: Literal["present", "departed", "ancestor", "all"] = "all"


class FlockBird(BaseModel):
    """A bird, with the band and the pen that she has at present."""

    id: str
    band: str | None
    sex: Sex | None
    hatched: date | None
    sire: str | None
    dam: str | None
    line: str | None
    pen: str | None
    arrived: date | None
    departed: date | None
    fate: Fate | None
    ancestor: bool = Field(description="Known only as a parent")


class BandSpan(BaseModel):
    """The time for which a bird wore one band. A null end is open."""

    band: str
    since: datetime | None
    until: datetime | None


class PenSpan(BaseModel):
    """The start of a bird's stay in one pen."""

    day: date | None = Field(description="Null for where she began")
    pen: str


class BirdHistory(FlockBird):
    """A bird, with all her bands, pens and offspring."""

    bands: list[BandSpan]
    moves: list[PenSpan]
    offspring: list[str]


class UnknownBand(BaseModel):
    """A band that the nests have read, and that no bird wore at the time."""

    tag: str
    visits: int
    eggs: int
    first_visit: datetime
    last_visit: datetime


class Census(BaseModel):
    """The size of the flock. `birds`, `females` and `males` count those who are present."""

    birds: int
    females: int
    males: int
    departed: int
    unknown_bands: int
    pens: list[str]
    lines: list[str]


class ImportOptions(Form):
    """How to read a file, and whether to save it."""

    save: bool = Field(False, description="Without it, this is a preview and nothing changes")
    dates: DateOrder | None = Field(None, description="How to read 01/02/2026, where no other date shows it")
    sheet: str | None = Field(None, max_length=100, description="Without it, the sheet that fits best")
    column: list[Annotated[str, Field(max_length=200)]] = Field(
        [], max_length=20, description="FIELD=HEADING, for one that is not recognised. FIELD= ignores a column"
    )

    def file_options(self, fields: Headings) -> FileOptions:
        return FileOptions.parse(self.dates, self.sheet, self.column, fields)


class ImportPreview(BaseModel):
    """How a file was understood, and what importing it changes."""

    saved: bool
    sheet: str
    sheets: list[str]
    headings: list[str]
    columns: dict[str, str | None] = Field(description="The heading that each field is read from")
    counts: dict[str, int] = Field(description="`new`, `changed` and `unchanged` birds; or `eggs` and `layers`")
    sample: list[dict[str, str | int | date | None]] = Field(description="The first rows, as they were understood")
    faults: list[Remark] = Field(description="With any, nothing can be saved")
    warnings: list[Remark]
