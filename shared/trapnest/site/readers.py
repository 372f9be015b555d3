"""Band readers in the site file: the lines that they hang on, and where each kind keeps a tag in its registers."""

from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from trapnest.site.section import AnyCase, Id, Section, folded

MAX_UNIT = 247
MODBUS_TCP_PORT = 502
TAG_BYTES = {"iso11784": 8, "country-id": 7}

_PARITY_LETTERS = {"n": "none", "e": "even", "o": "odd"}


def _number(text: object) -> object:
    """Readers' manuals give registers in hexadecimal."""
    return int(text, 16) if isinstance(text, str) and text.strip().lower().startswith("0x") else text


def _parity(text: object) -> object:
    return _PARITY_LETTERS.get(str(folded(text)), folded(text))


Word = Annotated[int, Field(ge=0, le=0xFFFF), BeforeValidator(_number)]
Unit = Annotated[int, Field(ge=1, le=255, description="Its Modbus address"), BeforeValidator(_number)]
ProfileId = Annotated[Id, AnyCase]


class Address(NamedTuple):
    kind: Literal["serial", "tcp", "rtu+tcp"]
    place: str
    """The device's path, or the host."""
    port: int = 0


def parse_address(text: str) -> Address:
    if text.startswith("/"):
        return Address("serial", text)
    try:
        url = urlsplit(text)
        if url.hostname and url.scheme == "tcp":
            return Address("tcp", url.hostname, url.port or MODBUS_TCP_PORT)
        if url.hostname and url.scheme == "rtu+tcp" and url.port:
            return Address("rtu+tcp", url.hostname, url.port)
    except ValueError:
        pass
    raise ValueError(
        "write a serial port such as /dev/ttyUSB0, tcp://host:502 for Modbus TCP, "
        "or rtu+tcp://host:port for a gateway that passes RTU through"
    )


def _checked_address(text: str) -> str:
    parse_address(text)
    return text


class ReaderSetting(Section):
    """A value for a holding register."""

    address: Word
    value: Word


class Profile(Section):
    """One kind of reader. `trapnest probe --band` works out the fields from `address` to `reverse_bits`."""

    id: ProfileId
    address: Word = Field(description="The first register of the tag, counted from 0")
    table: Annotated[Literal["holding", "input"], AnyCase] = Field("holding", description="Function 3 or 4")
    layout: Annotated[Literal["iso11784", "country-id"], AnyCase] = Field(
        "iso11784", description="The transponder's 64 bits; or two bytes of country, then five of id"
    )
    offset: int = Field(0, ge=0, le=64, description="Bytes to skip before the tag")
    swap_bytes: bool = Field(False, description="Whether each register holds its low byte first")
    byte_order: Annotated[Literal["big", "little"], AnyCase] = Field("big", description="Which end comes first")
    reverse_bits: bool = Field(False, description="Whether each byte holds its lowest bit first")
    latches: bool = Field(True, description="Whether the last tag stays in the registers after the bird has gone")
    clear: ReaderSetting | None = Field(None, description="The write that makes a latching reader forget its tag")
    read_counter: Word | None = Field(None, description="A register that changes each time a band is read")
    mode: ReaderSetting | None = Field(None, description="A register to keep at this value, since power-off resets it")
    verified: bool = Field(True, description="False where nobody has tried the profile on a real reader")

    @property
    def count(self) -> int:
        """How many registers hold the tag."""
        return (self.offset + TAG_BYTES[self.layout] + 1) // 2

    @model_validator(mode="after")
    def _within_the_table(self) -> Self:
        if self.address + self.count > 0x10000:
            raise ValueError("the tag would lie past the last register, 0xFFFF. Lower its address")
        return self


# Its manual was not found. The registers are those of its maker's JY-L801, and the layout is another FDX-B module's.
# Whether it latches is unknown, and assuming that it does can never report a bird who has gone.
JY_L860 = Profile(
    id="jy-l860", address=0x000E, layout="country-id", mode=ReaderSetting(address=0, value=2), verified=False
)
BUILT_IN_PROFILES = (JY_L860,)


class ModbusLine(Section):
    """An RS-485 line or a TCP connection, shared by the Modbus units on it."""

    id: Id = Field(description="Unique within the barn")
    port: Annotated[str, AfterValidator(_checked_address)] = Field(
        description="/dev/ttyUSB0, tcp://host:502 (Modbus TCP) or rtu+tcp://host:port (RTU over TCP)"
    )
    baud: int = Field(19200, ge=300, le=1_000_000, description="Of a serial port")
    parity: Annotated[Literal["none", "even", "odd"], BeforeValidator(_parity)] = Field(
        "even", description="Of a serial port"
    )
    stop_bits: int = Field(1, ge=1, le=2, description="Of a serial port")
    timeout_s: float = Field(0.25, ge=0.02, le=5, description="How long a unit may take to answer")

    @property
    def address(self) -> Address:
        return parse_address(self.port)


class Reader(Section):
    line: Id = Field(description="One of the barn's lines")
    unit: Unit
    profile: ProfileId = Field(description="jy-l860, or one of the site's reader_profiles")
