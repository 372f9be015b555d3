"""Degrades a picture as a barn does: too much or too little light, a misted lens, a cover, or a knocked camera."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from trapnest.geometry import Rect
from trapnest.pixels import Image
from trapnest_camera.views import crop_pixels

NOISE = 2.0  # grey levels that the sensor adds, so that no degraded part is perfectly even
WHOLE_PICTURE = (0, 0, 1, 1)


def exposed(image: Image, region: Rect, gain: float) -> Image:
    """Returns a copy in which the region gets `gain` times the light."""
    return _replace_region(image, region, crop_pixels(image, region).astype(np.float32) * gain)


def blurred(image: Image, region: Rect, share: float) -> Image:
    """Returns a copy under a Gaussian blur whose standard deviation is a `share` of the region's mean side."""
    sigma_px = share * sum(crop_pixels(image, region).shape[:2]) / 2
    return _replace_region(image, WHOLE_PICTURE, cv2.GaussianBlur(image, (0, 0), sigma_px).astype(np.float32))


def covered(image: Image, region: Rect, share: float, grey: float = 110) -> Image:
    """Returns a copy in which a shaded card hides the lower `share` of the region."""
    left, top, right, bottom = region
    hidden = left, bottom - share * (bottom - top), right, bottom
    height, width = crop_pixels(image, hidden).shape[:2]
    shading = np.linspace(0.85 * grey, 1.15 * grey, width, dtype=np.float32)
    return _replace_region(image, hidden, np.broadcast_to(shading[:, None], (height, width, 3)))


def knocked(image: Image, right: float = 0, down: float = 0, turn_deg: float = 0) -> Image:
    """Returns a copy shifted by fractions of its size, and turned. What comes into view mirrors the old edge."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, 1).astype(np.float32)
    matrix[:, 2] += (right * width, down * height)
    return cast(Image, cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT))


def _replace_region(image: Image, region: Rect, part: NDArray[np.floating]) -> Image:
    noise = NOISE * np.random.default_rng(0).standard_normal((*part.shape[:2], 1), np.float32)
    degraded = image.copy()
    crop_pixels(degraded, region)[:] = np.clip(part + noise, 0, 255).round()
    return degraded
