"""Nests are polygons and detections are boxes, both in fractions of the whole picture."""

import math
from collections.abc import Mapping, Sequence

Point = tuple[float, float]
Polygon = Sequence[Point]
Rect = tuple[float, float, float, float]
"""Left, top, right, bottom."""

CROP_MARGIN = 0.08  # of a nest's size on each side, so that a bird or egg on its rim is seen whole


def centre(box: Rect) -> Point:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def bounds(polygon: Polygon) -> Rect:
    xs, ys = zip(*polygon, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def area(polygon: Polygon) -> float:
    edges = zip(polygon, [*polygon[1:], polygon[0]], strict=True)
    return abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in edges)) / 2


def contains(polygon: Polygon, point: Point) -> bool:
    """A point on an edge that two polygons share lies in exactly one of them."""
    x, y = point
    inside = False
    x1, y1 = polygon[-1]
    for x2, y2 in polygon:
        if (y1 > y) != (y2 > y) and x < x1 + (y - y1) * (x2 - x1) / (y2 - y1):
            inside = not inside
        x1, y1 = x2, y2
    return inside


def crop_region(polygon: Polygon) -> Rect:
    """The part of the picture that the detector is shown for a nest."""
    left, top, right, bottom = bounds(polygon)
    dx, dy = CROP_MARGIN * (right - left), CROP_MARGIN * (bottom - top)
    return max(left - dx, 0.0), max(top - dy, 0.0), min(right + dx, 1.0), min(bottom + dy, 1.0)


def shared_area(one: Rect, other: Rect) -> float:
    """Of a box with itself, its own area."""
    width, height = (min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]) for axis in (0, 1))
    return max(width, 0) * max(height, 0)


def side_of(box: Rect) -> float:
    """The side of a square with the box's area."""
    return math.sqrt(shared_area(box, box))


def overlap(one: Rect, other: Rect) -> float:
    """Their intersection over their union."""
    shared = shared_area(one, other)
    return shared and shared / (shared_area(one, one) + shared_area(other, other) - shared)


def within(region: Rect, box: Rect) -> Rect:
    """Turn a box in fractions of a region into fractions of the whole picture."""
    left, top, right, bottom = region
    width, height = right - left, bottom - top
    return left + box[0] * width, top + box[1] * height, left + box[2] * width, top + box[3] * height


class NestMap:
    """The nests under one camera. A box belongs to the one nest that holds its centre; the first, if they overlap."""

    def __init__(self, polygons: Mapping[str, Polygon]) -> None:
        self.nests = tuple(polygons)
        self._shapes = [(nest, *bounds(polygon), polygon) for nest, polygon in polygons.items()]

    def nest_of(self, box: Rect) -> str | None:
        x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        for nest, left, top, right, bottom, polygon in self._shapes:
            if left <= x <= right and top <= y <= bottom and contains(polygon, (x, y)):
                return nest
        return None
