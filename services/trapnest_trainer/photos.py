"""The user's labelled pictures: one list of classes for all the sets, a split, and how often each is shown."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import cv2
import numpy as np

from trapnest.errors import InputError
from trapnest.labels import kind_of
from trapnest.vision.datasets import Dataset, Label, LabelledPicture
from trapnest.vision.native import resize
from trapnest.vision.pictures import read_picture
from trapnest_trainer import tiles
from trapnest_trainer.examples import Example, Floats, Random

KEPT_AREA_PX = 1280 * 800  # a larger picture is shrunk as it is read
CACHED_PICTURES = 1500  # at most 6 GB, and under 2 GB for cameras' usual frames
MIN_TO_HOLD_OUT = 40  # with fewer pictures, each is worth more as a lesson than as a test
HELD_OUT_SHARE = 0.15
THUMBNAIL_PX = 32
TWIN_DIFFERENCE = 0.6  # in standard deviations, at the cell where two thumbnails differ most: a bird makes more
TWIN_CORRELATION = 0.97
CLOSE_UP = 0.15  # of a picture's side
TILE_QUALITY = 97


@dataclass(frozen=True)
class Photo:
    picture: LabelledPicture
    kinds: tuple[int, ...]
    tile: bytes | None = field(default=None, repr=False)  # a part of the file, as JPEG; `picture` then describes it
    doubtful: tuple[tuple[float, ...], ...] = field(default=(), repr=False)  # boxes and classes to teach neither way

    @property
    def box_sizes(self) -> Floats:
        """The root of each box's area, as a share of the picture's."""
        boxes = np.array([label.box for label in self.picture.boxes]).reshape(-1, 4)
        return np.asarray(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)))

    def load(self) -> Example:
        return _load(self)

    def in_tiles(self, side_px: int) -> Iterator["Photo"]:
        names = {kind: label.label for kind, label in zip(self.kinds, self.picture.boxes, strict=True)}
        for tile in tiles.cut(read_picture(self.picture.path), self.picture, self.kinds, side_px):
            # A fruit that the tile cuts stays labelled: left out, it would be taught as a leaf.
            corners = np.vstack([tile.corners, tile.doubtful[:, :4]]) / tiles.TILE_PX
            kinds = tuple(int(kind) for kind in (*tile.kinds, *tile.doubtful[:, 4]))
            boxes = tuple(Label(names[kind], tuple(box)) for kind, box in zip(kinds, corners.tolist(), strict=True))
            packed = cv2.imencode(".jpg", tile.image, [cv2.IMWRITE_JPEG_QUALITY, TILE_QUALITY])[1].tobytes()
            yield Photo(self.picture._replace(boxes=boxes, width=side_px, height=side_px), kinds, packed)


@lru_cache(maxsize=CACHED_PICTURES)
def _load(photo: Photo) -> Example:
    if photo.tile:
        image = np.asarray(cv2.imdecode(np.frombuffer(photo.tile, np.uint8), cv2.IMREAD_COLOR), np.uint8)
    else:
        image = read_picture(photo.picture.path)
    height, width = image.shape[:2]
    if (shrink := math.sqrt(KEPT_AREA_PX / (width * height))) < 1:
        width, height = math.ceil(width * shrink), math.ceil(height * shrink)
        image = resize(image, width, height)
    corners = np.array([label.box for label in photo.picture.boxes]).reshape(-1, 4) * [width, height, width, height]
    doubtful = np.array(photo.doubtful).reshape(-1, 5) * [width, height, width, height, 1]
    return Example(image, corners, np.array(photo.kinds, np.int64), doubtful)


@dataclass(frozen=True)
class Album:
    classes: list[str]
    train: list[Photo]
    shares: Floats  # of the real pictures shown, for each in `train`
    validation: list[Photo]
    notes: list[str]

    @property
    def of_nests(self) -> bool:
        """A model with no class for eggs cannot watch nests, so it is for whole pictures of a field or an orchard."""
        return _has_eggs(self.classes)

    @cached_property
    def close_ups(self) -> bool:
        """Whether things fill much of a picture, as birds do in portraits and fruit on a tree does not."""
        return self.box_size(0.5) > CLOSE_UP

    @property
    def picture_px(self) -> int:
        """The side of a square as large as the usual picture."""
        return round(math.sqrt(np.median([photo.picture.width * photo.picture.height for photo in self.train])))

    def box_size(self, quantile: float) -> float:
        return float(np.quantile(np.concatenate([photo.box_sizes for photo in self.train]), quantile))

    def pick(self, random: Random) -> Photo:
        return self.train[random.choice(len(self.train), p=self.shares)]


def gather(datasets: Sequence[Dataset], by_kind: bool, random: Random) -> Album:
    classes, index, notes = _merge_classes(datasets, by_kind)
    train: list[Photo] = []
    validation: list[Photo] = []
    shares: list[float] = []
    for dataset in datasets:
        photos, thumbnails = [], []
        for picture in dataset.pictures:
            photo = Photo(picture, tuple(index[label.label] for label in picture.boxes))
            try:
                thumbnails.append(_thumbnail(photo))
                photos.append(photo)
            except InputError as error:
                notes.append(f"Left out, with its {len(picture.boxes)} labels: {error}")
        groups = twin_groups([photo.picture.path.name for photo in photos], np.array(thumbnails))
        held = [photo.picture.split == "val" for photo in photos]
        if not any(held):
            held = hold_out(groups, random)
            if any(held):
                notes.append(f"{dataset.folder}: {sum(held)} pictures are held out, each with its near-duplicates.")
        twins = Counter(group for group, out in zip(groups, held, strict=True) if not out)
        side_px = None if _has_eggs(classes) else tiles.tile_side_px([photo.picture for photo in photos])
        if side_px:
            notes.append(f"{dataset.folder}: its boxes are small, so the photos are cut into tiles of {side_px} px.")
        for photo, group, out in zip(photos, groups, held, strict=True):
            parts = list(photo.in_tiles(side_px)) if side_px else [photo]
            (validation if out else train).extend(parts)
            if not out:  # neither a long still stretch nor a large set may drown the rest
                shares += [1 / math.sqrt(twins[group] * twins.total()) / len(parts)] * len(parts)
    taught = {kind for photo in train for kind in photo.kinds}
    if not taught:
        raise InputError("No training picture has a label. Label some, or move some out of the validation split.")
    notes += [f"No training picture shows {name!r}." for kind, name in enumerate(classes) if kind not in taught]
    return Album(classes, train, np.array(shares) / sum(shares), validation, notes)


def _has_eggs(classes: list[str]) -> bool:
    return "egg" in map(kind_of, classes)


def _merge_classes(datasets: Sequence[Dataset], by_kind: bool) -> tuple[list[str], dict[str, int], list[str]]:
    """`Egg` in one set and `egg` in another are one class, spelt as it was first."""
    spellings: dict[str, str] = {}
    names = {}
    for label in (label for dataset in datasets for label in dataset.classes):
        name = (by_kind and kind_of(label)) or label
        names[label] = spellings.setdefault(name.casefold(), name)
    classes = list(spellings.values())
    notes = [f"{label!r} is learnt as {name!r}." for label, name in names.items() if label != name]
    return classes, {label: classes.index(name) for label, name in names.items()}, notes


def _thumbnail(photo: Photo) -> Floats:
    grey = cv2.cvtColor(resize(photo.load().image, THUMBNAIL_PX * 4, THUMBNAIL_PX * 4), cv2.COLOR_BGR2GRAY)
    cells = resize(grey, THUMBNAIL_PX, THUMBNAIL_PX).ravel().astype(np.float32)
    return np.asarray((cells - cells.mean()) / (cells.std() + 1e-3))


def twin_groups(names: Sequence[str], thumbnails: Floats) -> list[int]:
    """A number for each picture, shared by near-duplicates and by Roboflow's altered copies of one picture."""
    groups = np.arange(len(names))
    first_copies: dict[str, int] = {}
    for index, (name, thumbnail) in enumerate(zip(names, thumbnails, strict=True)):
        alike = np.flatnonzero(thumbnails[:index] @ thumbnail > TWIN_CORRELATION * thumbnail.size)
        twins = [index, *alike[np.abs(thumbnails[alike] - thumbnail).max(1) < TWIN_DIFFERENCE]]
        if ".rf." in name:
            twins.append(first_copies.setdefault(name.partition(".rf.")[0], index))
        groups[np.isin(groups, groups[twins])] = groups[twins].min()
    return [int(group) for group in groups]


def hold_out(groups: Sequence[int], random: Random) -> list[bool]:
    room = round(HELD_OUT_SHARE * len(groups)) if len(groups) >= MIN_TO_HOLD_OUT else 0
    sizes = Counter(groups)
    chosen = set()
    for group in random.permutation(list(sizes)):
        if sizes[group] <= room:
            room -= sizes[group]
            chosen.add(group)
    return [group in chosen for group in groups]
