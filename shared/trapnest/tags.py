"""Encodes, decodes and normalises leg-band numbers (ISO 11784).

A tag is text from end to end: as a number it would lose its leading zeros or its last digits.
"""

import re

from trapnest.coded_text import coded

_ISO_DIGITS = 15  # three of the country, and then the national id
_NATIONAL_ID_DIGITS = 12
_ID_BITS = 38
_ID_MASK = (1 << _ID_BITS) - 1
_COUNTRY_MASK = (1 << 10) - 1
_ANIMAL_FLAG = 1 << 63
_SPREADSHEET_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d+")
_GROUPED_ISO_NUMBER = re.compile(r"\d{3}[ ._-]\d{12}|\d{3}( \d{3}){4}")
_TAG = re.compile(r"[0-9A-Z][0-9A-Z._-]{0,63}")


def from_parts(country: int, national_id: int) -> str:
    """Returns the 15 digits that are printed on an ISO 11784 band."""
    if not (0 <= country <= 999 and 0 <= national_id <= _ID_MASK):
        raise ValueError(f"country {country} with id {national_id} is not an ISO 11784 number")
    return f"{country:03d}{national_id:012d}"


def from_code(code: int) -> str:
    """Decodes the 64 bits that an ISO 11784 transponder sends."""
    country = (code >> _ID_BITS) & _COUNTRY_MASK
    return from_parts(country, code & _ID_MASK)


def to_code(tag: str) -> int:
    """Returns the 64 bits that the transponder of a band would send."""
    country = int(tag[:3])
    national_id = int(tag[3:])
    return _ANIMAL_FLAG | (country << _ID_BITS) | national_id


def normalise(text: str) -> str:
    """Returns a band's one spelling: upper case, with no grouping, and none of the zeros that some readers pad with."""
    if len(text) == _ISO_DIGITS and text.isascii() and text.isdigit() and not text.startswith("000"):
        return text  # nearly every tag on the bus is normal already
    tag = text.strip().upper()
    if _SPREADSHEET_NUMBER.fullmatch(tag):
        raise ValueError(
            coded(
                "tag.rounded",
                "a spreadsheet rounded this band to {tag}; format the column as text and enter it again",
                tag=tag,
            )
        )
    if _GROUPED_ISO_NUMBER.fullmatch(tag):
        tag = re.sub(r"\D", "", tag)
    if not _TAG.fullmatch(tag):
        raise ValueError(coded("tag.malformed", "a tag is 1 to 64 letters and digits, such as 156000012345678"))
    if tag.isdigit():
        return _normalise_digits(tag)
    return tag


def _normalise_digits(tag: str) -> str:
    digits = tag.lstrip("0")
    if not digits:
        raise ValueError(coded("tag.all_zeros", "a tag of all zeros means that no band was read"))
    # 13 or 14 digits are an ISO number whose country code, such as Austria's 040, lost its leading zero.
    if len(digits) > _NATIONAL_ID_DIGITS:
        return digits.zfill(_ISO_DIGITS)
    return digits
