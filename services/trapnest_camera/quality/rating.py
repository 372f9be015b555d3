"""Rates one nest's picture. The live camera, `analyze`, Set-up and `doctor` all come here.

A fault means that a person could not count the eggs either. Its limits lie far beyond any real picture that can be
counted, and what lies between gets advice. docs/guides/picture-quality.md has the measurements behind them.
"""

import numpy as np
from numpy.typing import NDArray

from trapnest.messages import PictureAdvice, PictureFault
from trapnest_camera.quality.measures import Measures, Values

# Grey levels of a nest's brightest cell. The dimmest real night pictures reach 60.
DARK, DIM = 20, 64
# Some cameras clip a little below 255. White straw that still shows its stalks is not burnt.
WHITE, WHITE_DETAIL = 235, 1.5
BLACK = 24  # grey levels: a cell below this that shows nothing lacks light, and need not be covered
# Shares of the nest that are burnt. An infrared lamp's hot spot may take a third, and leave the eggs plain to see.
BURNT_SHARE, HOT_SPOT_SHARE = 0.55, 0.1
# Edges that are blurred by a thirtieth of the nest fall below the first, and no real picture below the second.
BLURRED, SOFT = 0.21, 0.28
SMALLEST_PX = 96  # across a nest; below this an egg is a handful of pixels

# Levels of detail: bedding has about 10, and a painted wall about 1.
TEXTURED, SMOOTH, BLANK = 2.0, 0.8, 0.1
LOST = 0.2  # of a cell's usual detail, once a change of light over the whole nest is allowed for
LOWEST_CONTRAST = 0.4  # the most that is allowed for, or a cover over nearly all of a nest would pass for dusk
COVERED_SHARE = 0.4  # night-time noise reduction wipes out a quarter of the bedding at most
BEDDED_SHARE = 0.35  # of the nest; the outlines of a few eggs on a plain floor take less
FEWEST_TEXTURED = 0.2  # of the nest; with less, a single egg that is taken away would seem to be a cover


def find_fault(measures: Measures, usual_detail: Values | None = None) -> PictureFault | None:
    """With `usual_detail`, from earlier pictures of the same nest, a cover can be told from a smooth wall."""
    brightest = float(measures.brightness.max())
    if brightest < DARK:
        return PictureFault(code="dark", value=round(brightest))
    if (burnt_share := _burnt_share(measures)) >= BURNT_SHARE:
        return PictureFault(code="burnt_out", value=_percent(burnt_share))
    if measures.sharpness < BLURRED and measures.detail.max() >= BLANK:
        return PictureFault(code="blurred", value=_percent(measures.sharpness))
    hidden_share, hidden_brightness = _hidden(measures, usual_detail)
    if hidden_share < COVERED_SHARE:
        return None
    if hidden_brightness > WHITE:
        return PictureFault(code="burnt_out", value=_percent(hidden_share)) if hidden_share >= BURNT_SHARE else None
    if brightest < DIM and hidden_brightness < BLACK:
        return PictureFault(code="dark", value=round(brightest))
    return PictureFault(code="covered", value=_percent(hidden_share))


def find_advice(measures: Measures, across_px: int) -> list[PictureAdvice]:
    """How a picture that can be counted could be better."""
    advice = []
    if across_px < SMALLEST_PX:
        advice.append(PictureAdvice(code="small", value=across_px))
    if (brightest := float(measures.brightness.max())) < DIM:
        advice.append(PictureAdvice(code="dim", value=round(brightest)))
    if (burnt_share := _burnt_share(measures)) >= HOT_SPOT_SHARE:
        advice.append(PictureAdvice(code="hot_spot", value=_percent(burnt_share)))
    if measures.sharpness < SOFT:
        advice.append(PictureAdvice(code="soft", value=_percent(measures.sharpness)))
    return advice


def _burnt_share(measures: Measures) -> float:
    burnt = (measures.brightness > WHITE) & (measures.detail < WHITE_DETAIL)
    return np.count_nonzero(burnt) / len(burnt)


def _hidden(measures: Measures, usual_detail: Values | None) -> tuple[float, float]:
    """The share of the nest that shows nothing where it should, and how bright that part is."""
    if usual_detail is None:
        hidden, expected_cells = _blank_cells(measures), len(measures.detail)
    else:
        textured = usual_detail > TEXTURED
        if np.count_nonzero(textured) < FEWEST_TEXTURED * len(textured):
            return 0.0, 0.0
        hidden, expected_cells = textured & _faded_cells(measures, usual_detail), int(np.count_nonzero(textured))
    if not hidden.any():
        return 0.0, 0.0
    return np.count_nonzero(hidden) / expected_cells, float(measures.brightness[hidden].mean())


def _blank_cells(measures: Measures) -> NDArray[np.bool_]:
    """With no earlier picture, only a nest that shows nothing at all, or a blank patch amid bedding, is hidden."""
    smooth = measures.detail < SMOOTH
    if smooth.all():
        return smooth
    if np.count_nonzero(measures.detail > TEXTURED) < BEDDED_SHARE * len(smooth):
        return np.zeros_like(smooth)
    # No real surface is this even, unless it is clipped to black or white.
    return (measures.detail < BLANK) & (measures.brightness > BLACK) & (measures.brightness < WHITE)


def _faded_cells(measures: Measures, usual_detail: Values) -> NDArray[np.bool_]:
    smooth = measures.detail < SMOOTH
    if smooth.all():
        return smooth
    kept = measures.detail / np.maximum(usual_detail, BLANK)
    # The tenth of the cells that kept most of their detail show how far the contrast fell over the whole nest.
    contrast = float(np.clip(np.sort(kept)[-len(kept) // 10], LOWEST_CONTRAST, 1))
    return smooth & (kept < LOST * contrast)


def _percent(share: float) -> int:
    return round(100 * share)
