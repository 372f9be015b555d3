"""Draws a copy of a photo with a box around each fruit that was counted.

The copy carries a JPEG comment, by which a later run knows not to count it.
"""

import io
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from trapnest.errors import InputError
from trapnest.messages import Box
from trapnest.pixels import Image
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_header

BgrColour = tuple[int, int, int]

MARKED_COMMENT = b"Marked by trapnest count"
_MAX_SIDE_PX = 3200  # halves a camera's photo: a fruit can still be told from a leaf, in a file of a megabyte or two
_JPEG_QUALITY = 85
_WHITE = (255, 255, 255)
# None is the colour of a leaf or a fruit.
_CLASS_COLOURS = ((255, 0, 255), (255, 255, 0), _WHITE, (255, 130, 40), (0, 230, 255), (200, 160, 255))
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MIN_BANNER_PX = 24  # in height, to stay readable on a small photo


def is_marked(path: Path) -> bool:
    try:
        return read_header(path).comment == MARKED_COMMENT
    except InputError:
        return False


def marked_name(photo: str) -> str:
    """Returns the copy's name. `a.png` becomes `a.png.jpg`, since there may be an `a.jpg` too."""
    if photo.lower().endswith((".jpg", ".jpeg")):
        return photo
    return f"{photo}.jpg"


def write_marked(path: Path, image: Image, boxes: Sequence[Box], classes: Sequence[str]) -> None:
    divisor = math.ceil(max(image.shape[:2]) / _MAX_SIDE_PX)
    width = max(image.shape[1] // divisor, 1)
    height = max(image.shape[0] // divisor, 1)
    canvas = resize(image, width, height)
    colours = {label: _CLASS_COLOURS[index % len(_CLASS_COLOURS)] for index, label in enumerate(classes)}
    for box in boxes:
        corners_px = np.array(box.box) * (width, height, width, height)
        left, top, right, bottom = corners_px.round().astype(int).tolist()
        cv2.rectangle(canvas, (left - 1, top - 1), (right, bottom), colours[box.label], 2)
    banner = _banner(width, _legend(boxes, classes, colours))
    jpeg = _encode(np.vstack([banner, canvas]))  # the banner stands above the photo, so that it hides no fruit
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg)


def _legend(
    boxes: Sequence[Box], classes: Sequence[str], colours: Mapping[str, BgrColour]
) -> list[tuple[str, BgrColour]]:
    counts = Counter(box.label for box in boxes)
    legend = []
    for number, label in enumerate(classes, 1):
        if counts[label]:
            name = label if label.isascii() else f"class {number}"  # the font has Latin letters only
            legend.append((f"{name}: {counts[label]}", colours[label]))
    return legend or [("none found", _WHITE)]


def _banner(width: int, legend: Sequence[tuple[str, BgrColour]]) -> Image:
    """Returns a black strip that bears the legend. Its lettering grows with the photo's width."""
    height = max(width // 40, _MIN_BANNER_PX)
    font_scale = height / 45
    thickness = max(height // _MIN_BANNER_PX, 1)
    baseline = height * 3 // 4
    banner = np.zeros((height, width, 3), np.uint8)
    left = height // 3
    for text, colour in legend:
        cv2.putText(banner, text, (left, baseline), _FONT, font_scale, colour, thickness, cv2.LINE_AA)
        (text_width, _), _ = cv2.getTextSize(text, _FONT, font_scale, thickness)
        left += text_width + height
    return banner


def _encode(image: Image) -> bytes:
    """Encodes a JPEG with Pillow, since OpenCV cannot write a comment."""
    height, width = image.shape[:2]
    picture = PIL.Image.frombytes("RGB", (width, height), image.data, "raw", "BGR")
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=_JPEG_QUALITY, comment=MARKED_COMMENT)
    return jpeg.getvalue()
