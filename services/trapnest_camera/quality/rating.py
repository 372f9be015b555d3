"""Rates one nest's picture by thresholds on its measures. The live camera, `analyze`, Set-up and `doctor` all use it.

A fault means that a person could not count the eggs either. Its limits lie far beyond any real picture that can be
counted, and what lies between gets advice. docs/guides/picture-quality.md has the measurements behind them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trapnest.messages import PictureAdvice, PictureFault
from trapnest_camera.quality.measures import FloatArray, QualityMeasures

# These two are grey levels of a nest's brightest cell. The dimmest real night pictures reach 60.
DARK_LEVEL = 20
DIM_LEVEL = 64
WHITE_LEVEL = 235  # some cameras clip a little below 255
BLACK_LEVEL = 24  # a darker cell that shows nothing lacks light, and need not be covered
# These two are shares of the nest. An infrared lamp's hot spot may burn a third, and leave the eggs plain to see.
BURNT_SHARE = 0.55
HOT_SPOT_SHARE = 0.1
BLURRED_SHARPNESS = 0.21  # edges that are blurred by a thirtieth of the nest fall below this
SOFT_SHARPNESS = 0.28  # no real picture falls below this
MIN_NEST_PX = 96  # across a nest; below this an egg is a handful of pixels

# Bedding has a detail of about 10, and a painted wall of about 1.
TEXTURED_DETAIL = 2.0
BURNT_DETAIL = 1.5  # white straw that still shows its stalks has more, and is not burnt
SMOOTH_DETAIL = 0.8
BLANK_DETAIL = 0.1
FADED_SHARE = 0.2  # of a cell's usual detail, once a change of light over the whole nest is allowed for
MIN_CONTRAST = 0.4  # the largest fall that is allowed for, or a cover over nearly all of a nest would pass for dusk
COVERED_SHARE = 0.4  # night-time noise reduction wipes out a quarter of the bedding at most
BEDDED_SHARE = 0.35  # of the nest; the outlines of a few eggs on a plain floor take less
MIN_TEXTURED_SHARE = 0.2  # of the nest; with less, a single egg that is taken away would seem to be a cover


class _HiddenArea(NamedTuple):
    """The part of a nest that shows nothing where it should."""

    share: float = 0.0
    brightness: float = 0.0


def find_fault(measures: QualityMeasures, usual_detail: FloatArray | None = None) -> PictureFault | None:
    """Returns why a nest cannot be counted, if it cannot.

    With `usual_detail`, from earlier pictures of the same nest, a cover can be told from a smooth wall.
    """
    brightest = float(measures.brightness.max())
    if brightest < DARK_LEVEL:
        return PictureFault(code="dark", value=round(brightest))
    burnt_share = _burnt_share(measures)
    if burnt_share >= BURNT_SHARE:
        return PictureFault(code="burnt_out", value=_percent(burnt_share))
    if measures.sharpness < BLURRED_SHARPNESS and measures.detail.max() >= BLANK_DETAIL:
        return PictureFault(code="blurred", value=_percent(measures.sharpness))
    return _fault_of_hidden_area(_hidden_area(measures, usual_detail), brightest)


def find_advice(measures: QualityMeasures, across_px: int) -> list[PictureAdvice]:
    """Returns how a picture that can be counted could be better."""
    brightest = float(measures.brightness.max())
    burnt_share = _burnt_share(measures)
    advice = []
    if across_px < MIN_NEST_PX:
        advice.append(PictureAdvice(code="small", value=across_px))
    if brightest < DIM_LEVEL:
        advice.append(PictureAdvice(code="dim", value=round(brightest)))
    if burnt_share >= HOT_SPOT_SHARE:
        advice.append(PictureAdvice(code="hot_spot", value=_percent(burnt_share)))
    if measures.sharpness < SOFT_SHARPNESS:
        advice.append(PictureAdvice(code="soft", value=_percent(measures.sharpness)))
    return advice


def _burnt_share(measures: QualityMeasures) -> float:
    burnt = (measures.brightness > WHITE_LEVEL) & (measures.detail < BURNT_DETAIL)
    return np.count_nonzero(burnt) / len(burnt)


def _fault_of_hidden_area(hidden: _HiddenArea, brightest: float) -> PictureFault | None:
    """Tells a cover from too much light or too little, by the brightness of what is hidden."""
    if hidden.share < COVERED_SHARE:
        return None
    if hidden.brightness > WHITE_LEVEL:
        if hidden.share < BURNT_SHARE:
            return None
        return PictureFault(code="burnt_out", value=_percent(hidden.share))
    if brightest < DIM_LEVEL and hidden.brightness < BLACK_LEVEL:
        return PictureFault(code="dark", value=round(brightest))
    return PictureFault(code="covered", value=_percent(hidden.share))


def _hidden_area(measures: QualityMeasures, usual_detail: FloatArray | None) -> _HiddenArea:
    if usual_detail is None:
        expected_cells = len(measures.detail)
        hidden = _blank_cells(measures)
    else:
        textured = usual_detail > TEXTURED_DETAIL
        expected_cells = int(np.count_nonzero(textured))
        if expected_cells < MIN_TEXTURED_SHARE * len(textured):
            return _HiddenArea()
        hidden = textured & _faded_cells(measures, usual_detail)
    if not hidden.any():
        return _HiddenArea()
    return _HiddenArea(np.count_nonzero(hidden) / expected_cells, float(measures.brightness[hidden].mean()))


def _blank_cells(measures: QualityMeasures) -> NDArray[np.bool_]:
    """Returns what is hidden where no earlier picture helps: a nest that shows nothing, or a blank amid bedding."""
    smooth = measures.detail < SMOOTH_DETAIL
    if smooth.all():
        return smooth
    has_bedding = np.count_nonzero(measures.detail > TEXTURED_DETAIL) >= BEDDED_SHARE * len(smooth)
    if not has_bedding:
        return np.zeros_like(smooth)
    # No real surface is this even, unless it is clipped to black or white.
    unclipped = (measures.brightness > BLACK_LEVEL) & (measures.brightness < WHITE_LEVEL)
    return (measures.detail < BLANK_DETAIL) & unclipped


def _faded_cells(measures: QualityMeasures, usual_detail: FloatArray) -> NDArray[np.bool_]:
    """Returns the cells that have lost most of their usual detail."""
    smooth = measures.detail < SMOOTH_DETAIL
    if smooth.all():
        return smooth
    kept_shares = measures.detail / np.maximum(usual_detail, BLANK_DETAIL)
    # The tenth of the cells that kept most of their detail show how far the contrast fell over the whole nest.
    top_decile = np.sort(kept_shares)[-len(kept_shares) // 10]
    contrast = float(np.clip(top_decile, MIN_CONTRAST, 1))
    return smooth & (kept_shares < FADED_SHARE * contrast)


def _percent(share: float) -> int:
    return round(100 * share)
