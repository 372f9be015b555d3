"""Maps the class names of any model or dataset to the two kinds of thing that Trapnest counts."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["bird", "egg"]

_EGG_WORDS = {"egg", "eggs"}
_BIRD_WORDS = {
    *("bird", "chicken", "hen", "pullet", "layer", "rooster", "cock", "cockerel", "poultry", "fowl"),
    *("goose", "geese", "gander", "duck", "drake", "turkey", "quail"),
}
_CHINESE_EGG = "蛋"
_CHINESE_BIRDS = re.compile("[鹅鸭鸡鸟鹑]")  # goose, duck, chicken, bird, quail
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")


@lru_cache(maxsize=1024)
def kind_of(label: str) -> Kind | None:
    """Returns a class name's kind: `Goose` and `brown_hens` are birds, `goose egg` is an egg, and `hand` is neither."""
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", label)
    words = set(re.findall(r"[a-z]+", spaced.lower()))
    if words & _EGG_WORDS or _CHINESE_EGG in label:
        return "egg"
    singulars = {word.removesuffix("s") for word in words}
    if singulars & _BIRD_WORDS or _CHINESE_BIRDS.search(label):
        return "bird"
    return None
