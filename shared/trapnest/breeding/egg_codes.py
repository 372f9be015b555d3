"""An egg's code, such as K7M3-9QXA, in the alphabet of Crockford's base 32.

Codes are drawn at random from so many that a mistyped one names no other egg.
"""

import re
from random import Random, SystemRandom
from typing import Annotated

from pydantic import AfterValidator, Field

from trapnest.coded_text import coded

_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ"  # without those that a pencil confuses
_ALPHABET = "0123456789" + _LETTERS
_CORRECTIONS = str.maketrans("OIL", "011", " -")
_CODE = re.compile(f"[{_ALPHABET}]{{8}}")


def new_code(random: Random | None = None) -> str:
    """Draws a code. It begins with a letter, so that no spreadsheet takes it for a number."""
    random = random or SystemRandom()
    first = random.choice(_LETTERS)
    rest = random.choices(_ALPHABET, k=7)
    return parse_code(first + "".join(rest))


def parse_code(typed: str) -> str:
    """Returns a code in its standard form, whatever its case and spacing, and with look-alike letters as digits."""
    symbols = typed.strip().upper().translate(_CORRECTIONS)
    if not _CODE.fullmatch(symbols):
        raise ValueError(coded("egg.bad_code", "an egg's code has eight letters and digits, such as K7M3-9QXA"))
    return f"{symbols[:4]}-{symbols[4:]}"


EggCode = Annotated[str, Field(max_length=32, examples=["K7M3-9QXA"]), AfterValidator(parse_code)]
