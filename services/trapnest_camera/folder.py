"""Reads a folder of pictures, each with its time in its name or its EXIF data."""

from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from trapnest.errors import InputError
from trapnest.times import parse_time, time_in_name
from trapnest.vision.pictures import files_under, is_picture, read_picture
from trapnest_camera.views import StillView


class TimedPicture(NamedTuple):
    """A picture file and the time at which it was taken. These sort by time."""

    time: datetime
    path: Path

    def view(self) -> StillView:
        """Reads the file."""
        return StillView(self.time.timestamp(), read_picture(self.path))


def pictures_in(folder: Path) -> list[Path]:
    """Returns the picture files in a folder and in the folders under it."""
    return [path for path in files_under(folder) if is_picture(path)]


def picture_time(path: Path, folder: Path, zone: tzinfo) -> datetime:
    """Returns when a picture was taken, from its name, its EXIF data, or else its path within the folder."""
    if time := time_in_name(path.stem, zone):
        return time
    if time := _exif_time(path, zone):
        return time
    # Some cameras make a folder for each day, and put only the time of day in the name.
    relative_path = path.relative_to(folder).with_suffix("").as_posix()
    if time := time_in_name(relative_path, zone):
        return time
    raise InputError(f"{path} has no time in its name or EXIF data. Name it like 2026-03-01_05-12-09{path.suffix}")


def _exif_time(path: Path, zone: tzinfo) -> datetime | None:
    try:
        with Image.open(path) as picture:
            exif = picture.getexif()
            tags = dict(exif) | exif.get_ifd(ExifTags.IFD.Exif)
        taken = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTime]
        date_and_time = str(taken).strip("\0").replace(":", "-", 2)  # EXIF writes a date as 2026:03:01
        fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip(" \0") or "0"
        offset = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip(" :\0")
        return parse_time(f"{date_and_time}.{fraction}{offset}", zone)
    except (OSError, KeyError, ValueError, Image.DecompressionBombError):
        return None
