"""Counts and marks each photo. The counts are cached, so that a second run over the same photos takes seconds."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from trapnest.errors import InputError
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest_cli.counting.marking import is_marked, marked_name, write_marked
from trapnest_cli.counting.photo_folder import PhotoFolder
from trapnest_cli.counting.tiled_detection import detect_in_tiles
from trapnest_cli.parallel import map_pictures

MARKED_FOLDER = "marked"
CACHE_FILE = ".counted.jsonl"


class PhotoCount(BaseModel):
    """The fruit in one photo, by class. It is also a line of the cache."""

    version: Literal[1] = 1
    stamp: str
    """The cache key: a hash of all that the count depends on."""
    pixels: str
    """A hash of the pixels, which is the same for copies of a photo whatever their names and metadata."""
    tile_px: int
    counts: dict[str, int]


def check_marked_paths(folder: PhotoFolder, out: Path) -> None:
    """Raises an error if a marked picture would overwrite a file of the user's."""
    for photo in folder.photos:
        target = _marked_path(out, photo)
        if target.exists() and not is_marked(target):
            raise InputError(f"{target} is not a marked picture, and would be overwritten. Name another --out")


def count_photos(
    folder: PhotoFolder, model: Model, classes: Sequence[str], tile_px: Mapping[Path, int], out: Path
) -> dict[str, PhotoCount | InputError]:
    """Returns each photo's count, or the error that kept it from being counted."""
    cached = _read_cache(out / CACHE_FILE)

    def count(photo: str) -> PhotoCount:
        if photo in folder.errors:
            raise folder.errors[photo]
        file = folder.path / photo
        marked = _marked_path(out, photo)
        try:
            status = file.stat()
            inputs = (photo, status.st_size, status.st_mtime_ns, model.name, classes, tile_px[file])
            stamp = hashlib.sha256(ascii(inputs).encode()).hexdigest()
            if stamp in cached and marked.exists():
                return cached[stamp]
            image = read_picture(file)
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}") from None
        found = detect_in_tiles(model, image, tile_px[file], classes)
        write_marked(marked, image, found.boxes, classes)
        pixels = hashlib.sha256(image.data).hexdigest()
        counts = Counter(box.label for box in found.boxes)
        return PhotoCount(stamp=stamp, pixels=pixels, tile_px=found.tile_px, counts=counts)

    outcomes = {}
    # Written line by line, so that a run which is interrupted keeps what it has counted.
    with (out / CACHE_FILE).open("w", encoding="utf-8", buffering=1) as cache:
        for photo, outcome in zip(folder.photos, map_pictures(count, folder.photos), strict=True):
            outcomes[photo] = outcome
            if isinstance(outcome, PhotoCount):
                print(outcome.model_dump_json(), file=cache)
            else:
                _marked_path(out, photo).unlink(missing_ok=True)  # an earlier run's would pass for this one's
    return outcomes


def _marked_path(out: Path, photo: str) -> Path:
    return out / MARKED_FOLDER / marked_name(photo)


def _read_cache(file: Path) -> dict[str, PhotoCount]:
    if not file.exists():
        return {}
    cached = {}
    for line in file.read_bytes().splitlines():
        with suppress(ValidationError):  # it was cut short, or is another release's, so that photo is counted again
            count = PhotoCount.model_validate_json(line)
            cached[count.stamp] = count
    return cached
