"""Paints the empty barn from a seed: floor, straw, wooden walls, and the light that falls on them."""

from functools import lru_cache

import cv2
import numpy as np

from trapnest.geometry import Point, Rect, bounds
from trapnest_sim.drawing.sprite import SUBPIXEL_BITS, Colour, Pixels, blur, fixed_point, oval, to_infrared, value_noise
from trapnest_sim.script import BACK_WALL_Y, NESTS_PER_CAMERA, SILL_Y, polygon

WALL_THICKNESS = 0.026
HOLLOW_RADIUS = 0.13
HOLLOW_STRETCH = 1.15  # a hollow is this much longer from back to front than it is wide
_STALKS_AROUND_HOLLOW = 520
_STALKS_IN_HANDFUL = 60
_WALL_RISE = 0.07  # a wall's foot lies this much nearer the picture's centre than its top, which is nearer the camera
_WALL_FACE_BANDS = ((1, 0.42), (0.53, 0.26), (0.47, 0.55))  # depth and tone of two boards, and the crack between them

# Each is joined to the camera's seed, so that its random numbers are independent of the others.
_PAINT_STREAM = 11
_LIGHT_STREAM = 12


def hollow(seed: int, place: int, aspect: float) -> Point:
    """Returns the middle of the dip in a nest's straw, where the bird sits and the eggs lie."""
    left, top, right, bottom = bounds(polygon(place))
    dx, dy = np.random.default_rng([seed, place]).uniform(-0.018, 0.018, 2)
    return (left + right) / 2 * aspect + dx, (top + bottom) / 2 - 0.02 + dy


def light_map(seed: int, size: tuple[int, int], infrared: bool) -> Pixels:
    """Returns how much of each colour reaches each pixel, out of 255. It is worked out coarsely and enlarged."""
    rng = np.random.default_rng([seed, _LIGHT_STREAM])
    y, x = np.mgrid[0:1:180j, 0:1:270j].astype(np.float32)
    spot_x, spot_y = rng.uniform((0.35, 0.3), (0.65, 0.55))
    off_centre = (x - spot_x) ** 2 + 0.6 * (y - spot_y) ** 2
    light = _lamplight(rng, off_centre) if infrared else _daylight(rng, x, y, off_centre)
    return np.asarray(cv2.resize(np.clip(light * 255, 0, 255).astype(np.uint8), size))


def empty_barn(seed: int, light: Pixels, infrared: bool) -> Pixels:
    """Returns the barn with no birds and no eggs, under a light map."""
    height, width = light.shape[:2]
    image = _unlit_barn(seed, (width, height))
    if infrared:
        return cv2.multiply(to_infrared(image), light, scale=0.86 / 255)
    return cv2.multiply(image, light, scale=1 / 255)


def _lamplight(rng: np.random.Generator, off_centre: Pixels) -> Pixels:
    """Returns the infrared lamp's bright spot."""
    falloff = 1 / (1 + rng.uniform(1.0, 2.2) * off_centre) ** 1.5
    return np.dstack([falloff] * 3) * rng.uniform(0.78, 0.95)


def _daylight(rng: np.random.Generator, x: Pixels, y: Pixels, off_centre: Pixels) -> Pixels:
    """Returns tinted daylight, with a patch of sun from a window of two panes."""
    from_window_bar = np.abs(x + rng.uniform(-0.5, 0.5) * y - rng.uniform(0.1, 0.9))
    from_window_middle = np.abs(y - rng.uniform(0.5, 0.95))
    panes = (from_window_bar < 0.17) & (from_window_bar > 0.012) & (from_window_middle < 0.2)
    sun = blur(panes.astype(np.float32), 2.2)[..., None] * np.array([0.1, 0.17, 0.2]) * rng.random()
    tint = 1 + rng.uniform(-0.05, 0.04) * np.array([1, 0, -1])
    ambient = 0.84 / (1 + rng.uniform(0.3, 0.9) * off_centre)
    return np.asarray(ambient[..., None] * tint + sun)


@lru_cache(maxsize=2)
def _unlit_barn(seed: int, size: tuple[int, int]) -> Pixels:
    painter = _BarnPainter(seed, size)
    painter.paint_floor()
    painter.paint_bedding()
    painter.paint_litter()
    painter.paint_walls()
    lens_px = max(size[1] / 1200, 0.4)
    return blur(painter.image, lens_px)


class _BarnPainter:
    """Paints the barn layer by layer, from the floor up (the painter's algorithm)."""

    def __init__(self, seed: int, size: tuple[int, int]) -> None:
        width_px, height_px = size
        self.image: Pixels = np.zeros((height_px, width_px, 3), np.uint8)
        self._seed = seed
        self._rng = np.random.default_rng([seed, _PAINT_STREAM])
        self._height_px = height_px
        self._aspect = width_px / height_px
        self._x = np.arange(width_px, dtype=np.float32)[None] / height_px
        self._y = np.arange(height_px, dtype=np.float32)[:, None] / height_px
        self._straw = np.array([108.0, 176, 212]) + np.array([42, 12, -2]) * self._rng.uniform(-0.4, 1)
        fresh_wood = np.array([78.0, 116, 156]) * self._rng.uniform(0.8, 1.15)
        self._wood = fresh_wood + np.array([28, 8, -8]) * self._rng.random()

    def paint_floor(self) -> None:
        """Paints the aisle's concrete with its droppings, and the dark ground under the nests' straw."""
        rng = self._rng
        self.image[:] = np.array([112, 126, 138]) * rng.uniform(0.75, 1.1)
        stains = 0.07 * self._noise(0.2, 0.15)
        blotches = 0.04 * self._noise(0.03, 0.03)
        grit = 0.05 * self._noise(0.003, 0.003)
        self._shade(1 + stains + blotches + grit)
        self.image[: round(SILL_Y * self._height_px)] = self._straw * 0.33
        for x, y in rng.uniform((0, SILL_Y), (self._aspect, 1), (40, 2)):
            dropping = oval((x, y), rng.uniform(0.003, 0.013), rng.uniform(0.003, 0.013), angle=x * 99)
            self._fill(dropping, self._wood * rng.uniform(0.4, 0.9))

    def paint_bedding(self) -> None:
        """Paints two layers of straw, and in each nest a dark hollow ringed with stalks."""
        rng = self._rng
        self._scatter_stalks(1500, 0, SILL_Y - 0.02, brightness=0.68)
        self._scatter_stalks(1700, 0, SILL_Y - 0.02, brightness=0.95)
        brightness = np.ones(self.image.shape[:2], np.float32)
        for place in range(NESTS_PER_CAMERA):
            x, y = hollow(self._seed, place, self._aspect)
            bearings = rng.uniform(0, 2 * np.pi, _STALKS_AROUND_HOLLOW)
            radii = rng.normal(HOLLOW_RADIUS * 1.1, 0.04, (_STALKS_AROUND_HOLLOW, 1))
            ring = np.stack([np.cos(bearings), np.sin(bearings) * HOLLOW_STRETCH], 1) * radii + (x, y)
            tangents = bearings + np.pi / 2 + rng.normal(0, 0.3, _STALKS_AROUND_HOLLOW)
            self._draw_stalks(ring, tangents, brightness=1.03)
            distance_squared = ((self._x - x) ** 2 + ((self._y - y) / HOLLOW_STRETCH) ** 2) / HOLLOW_RADIUS**2
            brightness -= 0.3 * np.exp(-(np.minimum(distance_squared, 4) ** 2))
        self._shade(brightness + 0.05 * self._noise(0.05, 0.05))

    def paint_litter(self) -> None:
        """Paints straw kicked into the aisle, and moulted feathers, which a model must not take for eggs."""
        rng = self._rng
        self._scatter_stalks(170, SILL_Y + 0.02, SILL_Y + 0.09, brightness=0.95)
        self._scatter_stalks(int(rng.integers(100, 330)), SILL_Y + 0.04, 1, brightness=0.9)
        feathers = int(rng.integers(6, 26))
        for x, y, angle in rng.uniform(0, (self._aspect, 1, 7), (feathers, 3)):
            length = rng.uniform(0.014, 0.045)
            vane = oval((x, y), length, length / 4.5, angle, taper=0.5)
            shaft = oval((x, y), length * 1.3, 0.0005, angle)
            self._fill(vane, np.array([205.0, 214, 220]))
            self._fill(shaft, np.array([160.0, 172, 180]))

    def paint_walls(self) -> None:
        """Paints the sill, the back wall and the partitions, with their shadows, inner faces and posts."""
        sill = (0, SILL_Y - WALL_THICKNESS / 2, self._aspect, SILL_Y + WALL_THICKNESS / 2)
        back = (0, BACK_WALL_Y - WALL_THICKNESS, self._aspect, BACK_WALL_Y + 0.005)
        partitions = self._partitions()
        self._paint_wall_shadows(sill, [back, *partitions])
        self._paint_board(sill, tone=0.9)
        for wall in (back, *partitions):
            for depth, tone in _WALL_FACE_BANDS:
                face_px = self._silhouette_px(wall, 1 - _WALL_RISE * depth)
                self._fill(face_px / self._height_px, self._wood * tone)
        self._paint_board((0, 0, self._aspect, BACK_WALL_Y - WALL_THICKNESS), tone=0.62)
        for wall in (*partitions, back):
            self._paint_board(wall, tone=1.08)
        for partition in partitions:
            self._paint_posts(partition)

    def _partitions(self) -> list[Rect]:
        nests = [bounds(polygon(place)) for place in range(NESTS_PER_CAMERA)]
        middles = [nests[0][0], *(right for _, _, right, _ in nests)]
        half = WALL_THICKNESS / 2
        front_y = SILL_Y + WALL_THICKNESS
        return [(x * self._aspect - half, BACK_WALL_Y, x * self._aspect + half, front_y) for x in middles]

    def _paint_wall_shadows(self, sill: Rect, walls: list[Rect]) -> None:
        silhouettes = [self._silhouette_px(sill, 1)]  # the sill is too low to show a face
        silhouettes += [self._silhouette_px(wall, 1 - _WALL_RISE) for wall in walls]
        covered = np.zeros(self.image.shape[:2], np.uint8)
        for silhouette in silhouettes:
            cv2.fillConvexPoly(covered, fixed_point(silhouette), (255,), shift=SUBPIXEL_BITS)
        self._shade(1 - blur(covered, 0.017 * self._height_px) / np.float32(300))

    def _paint_posts(self, partition: Rect) -> None:
        left, _, right, _ = partition
        for y in (BACK_WALL_Y - WALL_THICKNESS / 3, SILL_Y + WALL_THICKNESS / 4):
            self._paint_board((left - 0.007, y - 0.021, right + 0.007, y + 0.021), tone=1.2)
            nail = oval(((left + right) / 2, y), 0.006, 0.006)
            self._fill(nail, np.array([48.0, 50, 56]))

    def _silhouette_px(self, wall: Rect, scale: float) -> Pixels:
        """Returns the outline of a wall in perspective, from its top down to where it appears at `scale`."""
        left, top, right, bottom = wall
        picture_centre = (self._aspect / 2, 0.5)
        upper_corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        lower_corners = (upper_corners - picture_centre) * scale + picture_centre
        corners_px = np.concatenate([upper_corners, lower_corners]) * self._height_px
        return np.asarray(cv2.convexHull(corners_px.astype(np.float32))).reshape(-1, 2)

    def _paint_board(self, edges: Rect, tone: float) -> None:
        """Paints a plank, with its grain along its longer side."""
        left, top, right, bottom = (max(round(edge * self._height_px), 0) for edge in edges)
        plank = self.image[top:bottom, left:right]
        along_px = 0.12 * self._height_px
        across_px = 0.002 * self._height_px
        if right - left > bottom - top:
            grain = value_noise(self._rng, plank.shape, along_px, across_px)
        else:
            grain = value_noise(self._rng, plank.shape, across_px, along_px)
        wear = value_noise(self._rng, plank.shape, along_px / 2, along_px / 2)
        plank[:] = np.clip((tone + 0.075 * grain + 0.05 * wear)[..., None] * self._wood, 0, 255)
        edge_colour = self._wood * tone * 0.55
        cv2.rectangle(self.image, (left, top), (right, bottom), edge_colour.tolist(), 1, cv2.LINE_AA)

    def _scatter_stalks(self, density: int, top: float, bottom: float, brightness: float) -> None:
        """Draws stalks at random in a strip across the picture, `density` of them for each picture height across."""
        count = round(density * self._aspect)
        middles = self._rng.uniform((0, top), (self._aspect, bottom), (count, 2))
        self._draw_stalks(middles, self._rng.uniform(0, np.pi, count), brightness)

    def _draw_stalks(self, middles: Pixels, angles: Pixels, brightness: float) -> None:
        """Draws bent stalks a handful at a time, so that each handful shades those beneath it."""
        rng = self._rng
        along = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(0.012, 0.05, (len(angles), 1))
        bend = along[:, ::-1] * [1, -1] * rng.normal(0, 0.12, (len(angles), 1))
        paths_px = np.stack([middles - along, middles + bend, middles + along], 1) * self._height_px
        for handful in np.array_split(paths_px, max(len(paths_px) // _STALKS_IN_HANDFUL, 4)):
            colour = self._straw * brightness * rng.uniform(0.8, 1.14)
            colour += rng.normal(0, 7) * np.array([1.5, 0.6, 0])
            width_px = max(round(self._height_px * rng.uniform(0.0012, 0.0032)), 1)
            shadows = handful + self._height_px * 0.002
            self._draw_paths(shadows, colour * 0.55, width_px)
            self._draw_paths(handful, colour, width_px)

    def _draw_paths(self, paths_px: Pixels, colour: Colour, width_px: int) -> None:
        paths = list(fixed_point(paths_px))
        cv2.polylines(self.image, paths, False, colour.tolist(), width_px, cv2.LINE_AA, SUBPIXEL_BITS)

    def _fill(self, outline: Pixels, colour: Colour) -> None:
        points = [fixed_point(outline * self._height_px)]
        cv2.fillPoly(self.image, points, colour.tolist(), cv2.LINE_AA, SUBPIXEL_BITS)

    def _noise(self, across: float, down: float) -> Pixels:
        return value_noise(self._rng, self.image.shape, across * self._height_px, down * self._height_px)

    def _shade(self, factor: Pixels) -> None:
        self.image = cv2.multiply(self.image, cv2.merge([factor.astype(np.float32)] * 3), dtype=cv2.CV_8U)
