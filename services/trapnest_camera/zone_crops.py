"""Chooses the crops of a look at a zone: an overview of all of it, and close-ups of what has moved.

In a close-up, a far bird is as large as those that the model was trained on.
"""

from collections.abc import Sequence

from trapnest.geometry import Rect, centre
from trapnest.pixels import NestCrop
from trapnest_camera.views import PictureView

OVERVIEW_SIDE_PX = 640  # each crop is shrunk until its longer side fits
CLOSE_UP_SIDE_PX = 320
# A model finds birds in a scrap or a strip of bare ground, so the overview of such a zone shows more around it.
MIN_OVERVIEW_PX = 320
MAX_OVERVIEW_ASPECT = 2.0
MAX_CLOSE_UPS = 3  # in one look; each costs a run of the model
CLOSE_UP_SCALE = 2.0  # a close-up's side, in lengths of what it shows
MIN_CLOSE_UP_PX = 96  # so that a speck of motion is shown with its surroundings
MAX_CLOSE_UP_SHARE = 0.6  # of the overview's longer side; anything larger shows well enough there


def crop_zone(
    view: PictureView, zone_id: str, region: Rect, birds: Sequence[Rect], moving: Sequence[Rect]
) -> list[NestCrop]:
    """Returns the overview and then the close-ups. Known birds come first, but leave one for something new."""
    height, width = view.luma.shape
    overview = _overview_region(region, width, height)
    subjects = [*birds[: MAX_CLOSE_UPS - 1], *moving]
    crops = [NestCrop(zone_id, overview, view.crop(overview, OVERVIEW_SIDE_PX))]
    for close_up in _close_up_regions(subjects, overview, width, height):
        crops.append(NestCrop(zone_id, close_up, view.crop(close_up, CLOSE_UP_SIDE_PX)))
    return crops


def _overview_region(region: Rect, width: int, height: int) -> Rect:
    across_px, down_px = _size_px(region, width, height)
    min_side_px = max(MIN_OVERVIEW_PX, max(across_px, down_px) / MAX_OVERVIEW_ASPECT)
    return _region_around(region, max(across_px, min_side_px) / width, max(down_px, min_side_px) / height)


def _close_up_regions(subjects: Sequence[Rect], overview: Rect, width: int, height: int) -> list[Rect]:
    """Returns squares around the first few subjects, leaving out any subject that an earlier square shows."""
    max_side_px = MAX_CLOSE_UP_SHARE * max(_size_px(overview, width, height))
    squares: list[Rect] = []
    for subject in subjects:
        left, top, right, bottom = subject
        across_px = CLOSE_UP_SCALE * (right - left) * width
        down_px = CLOSE_UP_SCALE * (bottom - top) * height
        side_px = max(across_px, down_px, MIN_CLOSE_UP_PX)
        is_shown = any(_encloses(square, subject) for square in squares)
        if side_px < max_side_px and not is_shown:
            squares.append(_region_around(subject, side_px / width, side_px / height))
    return squares[:MAX_CLOSE_UPS]


def _size_px(region: Rect, width: int, height: int) -> tuple[float, float]:
    left, top, right, bottom = region
    return (right - left) * width, (bottom - top) * height


def _encloses(outer: Rect, inner: Rect) -> bool:
    left, top, right, bottom = inner
    return outer[0] <= left and outer[1] <= top and right <= outer[2] and bottom <= outer[3]


def _region_around(subject: Rect, across: float, down: float) -> Rect:
    """Returns a region of this size centred on the subject. It is moved, or else cut, to lie within the picture."""
    x, y = centre(subject)
    left = max(min(x - across / 2, 1 - across), 0)
    top = max(min(y - down / 2, 1 - down), 0)
    return left, top, min(left + across, 1), min(top + down, 1)
