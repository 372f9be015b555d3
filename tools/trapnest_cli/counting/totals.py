"""Adds photos up into trees and rows. A photo that could not be read makes every sum that it belongs to unknown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from trapnest.errors import InputError
from trapnest_cli.counting.locations import TreeLocation, sort_naturally
from trapnest_cli.counting.photo_counts import PhotoCount


class OrchardPhoto(NamedTuple):
    """A photo and its tree. It has exactly one of `fruit`, `copy_of` and `error`."""

    name: str
    location: TreeLocation
    fruit: PhotoCount | None = None
    copy_of: str = ""
    error: str = ""


@dataclass
class FruitTotal:
    """The fruit in a group of photos."""

    photos: int = 0
    unknown_photos: int = 0
    """Those that should have been counted, and were not."""
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def seen(self) -> int | None:
        """The fruit of all classes, or None if that is unknown."""
        if self.unknown_photos or not self.photos:
            return None
        return self.counts.total()


def list_photos(
    locations: Mapping[str, TreeLocation], outcomes: Mapping[str, PhotoCount | InputError]
) -> list[OrchardPhoto]:
    """Joins each photo's location to its count, and sets copies aside.

    Of several copies, the one that counts is on a tree, and has the shortest name: `a.jpg`, not `a (1).jpg`.
    """

    def originals_first(name: str) -> tuple[bool, int, str]:
        return not locations[name].tree, len(name), name

    original_by_pixels: dict[str, str] = {}
    photos = {}
    for name in sorted(locations, key=originals_first):
        outcome = outcomes.get(name, InputError(f"{name} is in the table of trees, but not among the photos"))
        if isinstance(outcome, InputError):
            photos[name] = OrchardPhoto(name, locations[name], error=str(outcome))
        elif outcome.pixels in original_by_pixels:
            photos[name] = OrchardPhoto(name, locations[name], copy_of=original_by_pixels[outcome.pixels])
        else:
            original_by_pixels[outcome.pixels] = name
            photos[name] = OrchardPhoto(name, locations[name], fruit=outcome)
    return [photos[name] for name in locations]


def total_of(photos: Iterable[OrchardPhoto]) -> FruitTotal:
    total = FruitTotal()
    for photo in photos:
        if photo.fruit:
            total.photos += 1
            total.counts.update(photo.fruit.counts)
        if photo.error:
            total.unknown_photos += 1
    return total


def totals_by_tree(photos: Iterable[OrchardPhoto]) -> dict[TreeLocation, FruitTotal]:
    on_a_tree = (photo for photo in photos if photo.location.tree)
    return _totals_by(lambda location: location, on_a_tree)


def totals_by_row(photos: Iterable[OrchardPhoto]) -> dict[TreeLocation, FruitTotal]:
    in_a_row = (photo for photo in photos if photo.location.row)
    return _totals_by(lambda location: TreeLocation(location.row), in_a_row)


def _totals_by(
    group_of: Callable[[TreeLocation], TreeLocation], photos: Iterable[OrchardPhoto]
) -> dict[TreeLocation, FruitTotal]:
    groups = defaultdict(list)
    for photo in photos:
        groups[group_of(photo.location)].append(photo)
    return {location: total_of(groups[location]) for location in sort_naturally(groups)}
