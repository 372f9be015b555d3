"""A model file: pictures in, boxes out, whoever made it."""

import hashlib
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Self

from trapnest.errors import InputError
from trapnest.messages import CONFIDENT_SCORE, Box
from trapnest.pixels import Image
from trapnest.vision.detector import Detector, Format, SinglePass
from trapnest.vision.native import NativeFormat
from trapnest.vision.runtime import Graph
from trapnest.vision.strong import StrongDetector

SHIPPED = Path(__file__).parent / "shipped" / "nest.onnx"
MAX_MODEL_BYTES = 1 << 30  # the largest YOLO is a quarter of this


def answers_file(model: Path) -> Path:
    """Where a person says what someone else's model does not say of itself."""
    return model.with_name(f"{model.name}.yaml")


def model_name(stem: str, content: bytes) -> str:
    """Such as `nest-3fa81c2b`: the same wherever the file is copied, and different once it is trained again."""
    return f"{stem[:40]}-{hashlib.sha256(content).hexdigest()[:8]}"


class Model:
    """Detects with its strong network where it has one, and otherwise with its quick one.

    Scores are calibrated, so that each class's own threshold is 0.5. Boxes are fractions of the image given.
    """

    def __init__(self, path: Path, name: str, graph: Graph, form: Format) -> None:
        self.path = path
        self.name = name
        self.classes = form.classes
        self.tile_px = form.tile_px if isinstance(form, NativeFormat) else None
        self.provider = graph.provider
        self._quick = SinglePass(graph, form)
        self._detector: Detector = StrongDetector.inside(graph, form) or self._quick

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
        """None is the shipped model. One thread costs the least CPU; more make a single picture quicker."""
        path = SHIPPED if path is None else Path(path)
        content = _read(path)
        graph = Graph(content, path, threads)
        form: Format | None = NativeFormat.from_metadata(graph.metadata, path)
        if form is None:
            from trapnest.vision.foreign import recognise  # only those who need it pay for its start-up

            form = recognise(graph, answers_file(path))
            if answers_file(path).exists():
                content += answers_file(path).read_bytes()
        model = cls(path, model_name(path.stem, content), graph, form)
        return model.quick if quick else model

    def detect_whole(self, images: Sequence[Image], threshold: float | None = None) -> list[list[Box]]:
        """The boxes in each camera picture, best first."""
        return self._detector.detect(images, CONFIDENT_SCORE if threshold is None else threshold, whole=True)

    def detect_crops(self, images: Sequence[Image], threshold: float | None = None) -> list[list[Box]]:
        """The boxes in each crop of a single nest, best first."""
        return self._detector.detect(images, CONFIDENT_SCORE if threshold is None else threshold, whole=False)


def _read(path: Path) -> bytes:
    if path.suffix.lower() in (".pt", ".pth", ".weights"):
        raise InputError(f"{path} holds training weights. Export it as ONNX first; docs/guides/models.md shows how")
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"{path} is larger than {MAX_MODEL_BYTES >> 20} MB. Is it the model?")
        return path.read_bytes()
    except OSError as error:
        cure = "Install Trapnest again" if path == SHIPPED else "Name an .onnx file, or none for the shipped model"
        raise InputError(f"Cannot read the model {path}: {error.strerror}. {cure}") from None
