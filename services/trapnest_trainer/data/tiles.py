"""Cuts a full-size photo of small objects into tiles. Shrunk to a network's input, it would show none of them."""

import math
from itertools import product

import cv2
import numpy as np

from trapnest.vision.datasets import Label, LabelledPicture
from trapnest.vision.pictures import read_picture
from trapnest_trainer.data.sample import TrainingSample
from trapnest_trainer.data.training_image import TrainingImage

SMALL_BOX_QUANTILE = 0.1
SMALL_BOX_PX = 18  # pictures are scaled so that a box of that quantile is this large
MAX_WHOLE_PX = 768  # the largest input size that is chosen for a whole picture; time grows with its square
TILE_INPUT_PX = 640  # the side of a tile as the network sees it
TOLERANCE = 1.25  # boxes may be too small by this factor before photos are cut
TILE_JPEG_QUALITY = 97  # tiles are held in memory as JPEG, which is nearly lossless at this quality


def tile_side_px(pictures: list[LabelledPicture]) -> int | None:
    """Returns the side of a tile in the photos' own pixels, or None if the photos can be learnt whole."""
    box_shares = []
    picture_sides_px = []  # one for each box
    for picture in pictures:
        for label in picture.boxes:
            left, top, right, bottom = label.box
            box_shares.append(math.sqrt((right - left) * (bottom - top)))
            picture_sides_px.append(math.sqrt(picture.width * picture.height))
    if not box_shares:
        return None
    small_box_px = np.quantile(np.multiply(box_shares, picture_sides_px), SMALL_BOX_QUANTILE)
    side_px = round(max(small_box_px / SMALL_BOX_PX, 1) * TILE_INPUT_PX)
    boxes_are_too_small = np.quantile(box_shares, SMALL_BOX_QUANTILE) * MAX_WHOLE_PX * TOLERANCE < SMALL_BOX_PX
    photos_exceed_a_tile = np.median(picture_sides_px) > TOLERANCE * side_px
    return side_px if boxes_are_too_small and photos_exceed_a_tile else None


def cut_into_tiles(photo: TrainingImage, side_px: int) -> list[TrainingImage]:
    """Returns tiles that cover the photo, overlapping as little as that allows."""
    image = read_picture(photo.picture.path)  # at full size, which `load` does not give
    size = np.array(image.shape[1::-1])
    whole = TrainingSample(image, photo.corners * np.tile(size, 2), np.array(photo.class_ids, np.int64))
    centres = [np.linspace(side_px / 2, length - side_px / 2, math.ceil(length / side_px)) for length in size]
    scaling = np.eye(2) * TILE_INPUT_PX / side_px
    tiles = []
    for centre in product(*centres):
        window = whole.window(np.array(centre), scaling, (TILE_INPUT_PX, TILE_INPUT_PX))
        tiles.append(_as_training_image(window, photo, side_px))
    return tiles


def _as_training_image(tile: TrainingSample, photo: TrainingImage, side_px: int) -> TrainingImage:
    names = {class_id: label.label for class_id, label in zip(photo.class_ids, photo.picture.boxes, strict=True)}
    # A fruit that the tile cuts stays labelled: left out, it would be taught as a leaf.
    corners = np.vstack([tile.corners, tile.ignored[:, :4]]) / TILE_INPUT_PX
    class_ids = tuple(int(class_id) for class_id in (*tile.class_ids, *tile.ignored[:, 4]))
    labels = [Label(names[class_id], tuple(box)) for class_id, box in zip(class_ids, corners.tolist(), strict=True)]
    _, jpeg = cv2.imencode(".jpg", tile.image, [cv2.IMWRITE_JPEG_QUALITY, TILE_JPEG_QUALITY])
    picture = photo.picture._replace(boxes=tuple(labels), width=side_px, height=side_px)
    return TrainingImage(picture, class_ids, jpeg.tobytes())
