"""Loads an ONNX model file, whoever made it, and detects boxes with it."""

import hashlib
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Self

from trapnest.coded_text import coded
from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.os_errors import coded_os_error
from trapnest.pixels import Image
from trapnest.vision.detector import Detector, ModelFormat, SinglePassDetector
from trapnest.vision.native import NativeFormat
from trapnest.vision.runtime import OnnxGraph
from trapnest.vision.strong import StrongDetector

SHIPPED = Path(__file__).parent / "shipped" / "nest.onnx"
MAX_MODEL_BYTES = 1 << 30  # the largest YOLO is a quarter of this
_TRAINING_WEIGHT_SUFFIXES = (".pt", ".pth", ".weights")


def sidecar_file(model: Path) -> Path:
    """Returns the path of the sidecar file, in which a person states what another project's model does not."""
    return model.with_name(f"{model.name}.yaml")


def model_name(stem: str, content: bytes) -> str:
    """Returns a name such as `nest-3fa81c2b`, which stays when the file is copied and changes when it is retrained."""
    return f"{stem[:40]}-{hashlib.sha256(content).hexdigest()[:8]}"


class Model:
    """A loaded model file. It detects with its strong network where it has one, and otherwise with its quick one.

    Scores are calibrated, so that each class's own threshold is 0.5. Boxes are fractions of the image given.
    """

    def __init__(self, path: Path, name: str, graph: OnnxGraph, model_format: ModelFormat) -> None:
        self.path = path
        self.name = name
        self.classes = model_format.classes
        self.provider = graph.provider
        self.tile_px: int | None = None
        self._quick = SinglePassDetector(graph, model_format)
        self._detector: Detector = self._quick
        if isinstance(model_format, NativeFormat):
            self.tile_px = model_format.tile_px
            if strong := StrongDetector.embedded_in(graph, model_format):
                self._detector = strong

    @property
    def is_strong(self) -> bool:
        return self._detector is not self._quick

    @property
    def quick(self) -> Self:
        """The same model with its quick network alone, which takes milliseconds where the strong one takes a second."""
        model = copy(self)
        model._detector = self._quick
        return model

    @classmethod
    def load(cls, path: Path | str | None = None, threads: int = 1, *, quick: bool = False) -> Self:
        """Loads a file, or the shipped model. One thread costs the least CPU; more make a single picture quicker."""
        path = SHIPPED if path is None else Path(path)
        content = _read_model_file(path)
        graph = OnnxGraph(content, path, threads)
        model_format: ModelFormat | None = NativeFormat.from_metadata(graph.metadata, path)
        if model_format is None:
            from trapnest.vision.foreign import recognise  # only those who need it pay for its start-up

            sidecar = sidecar_file(path)
            model_format = recognise(graph, sidecar)
            if sidecar.exists():  # it changes the results, so it changes the name
                content += sidecar.read_bytes()
        model = cls(path, model_name(path.stem, content), graph, model_format)
        return model.quick if quick else model

    def detect_whole(self, images: Sequence[Image], threshold: float | None = None) -> list[list[Box]]:
        """Returns the boxes in each camera picture, best first."""
        return self._detect(images, threshold, whole=True)

    def detect_crops(self, images: Sequence[Image], threshold: float | None = None) -> list[list[Box]]:
        """Returns the boxes in each crop of a single nest, best first."""
        return self._detect(images, threshold, whole=False)

    def _detect(self, images: Sequence[Image], threshold: float | None, *, whole: bool) -> list[list[Box]]:
        if threshold is None:
            threshold = CONFIDENT_SCORE
        return self._detector.detect(images, threshold, whole=whole)


def _read_model_file(path: Path) -> bytes:
    if path.suffix.lower() in _TRAINING_WEIGHT_SUFFIXES:
        raise InputError(
            coded(
                "model.training_weights",
                "{file} holds training weights. Export it as ONNX first; docs/guides/models.md shows how",
                file=path,
            )
        )
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            mb = MAX_MODEL_BYTES >> 20
            raise InputError(
                coded("model.too_large", "{file} is larger than {mb} MB. Is it the model?", file=path, mb=mb)
            )
        return path.read_bytes()
    except OSError as error:
        if path == SHIPPED:
            advice = coded("model.reinstall", "Install Trapnest again")
        else:
            advice = coded("model.name_a_file", "Name an .onnx file, or none for the shipped model")
        reason = coded(
            "model.unreadable",
            "Cannot read the model {file}: {cause}. {advice}",
            file=path,
            cause=coded_os_error(error),
            advice=advice,
        )
        raise InputError(reason) from None
