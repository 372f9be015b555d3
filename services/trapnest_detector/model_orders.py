"""Executes the office's order to compare a model with the one in use, and perhaps to switch to it."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

from trapnest.coded_text import CodedText, coded
from trapnest.control import MistakeCounts, ModelComparison, ModelOrder, ModelOrderResult
from trapnest.errors import InputError, coded_error
from trapnest.file_transfer import unzip
from trapnest.vision.datasets import LabelledPicture, read_dataset
from trapnest.vision.model import Model
from trapnest_detector.labelling.label_queue import open_label_queue
from trapnest_detector.model_comparison import HELD_BACK, ComparisonReport, compare
from trapnest_detector.model_registry import ModelRegistry, load_for_nests

log = logging.getLogger(__name__)


def execute_order(order: ModelOrder, files: dict[str, bytes], data: Path) -> ModelOrderResult:
    """Returns what came of an order, even if it failed. `files` are its downloads, by their SHA-256."""
    try:
        with TemporaryDirectory(dir=data) as scratch:
            return _execute(order, files, data, Path(scratch))
    except (InputError, OSError) as error:
        log.warning("Cannot try the model %s: %s", order.model, error)
        return _failure(order, coded_error(error).shortened())
    except Exception:  # the order is retained, so a fault that ended the detector would end it again at every start
        log.exception("Trying the model %s stopped on a fault", order.model)
        return _failure(order, coded("detector.order_crashed", "stopped on a fault; see the detector's log"))


def _failure(order: ModelOrder, fault: CodedText) -> ModelOrderResult:
    return ModelOrderResult(order=order.id, old="", new=order.model, fault=fault.text, fault_coded=fault)


def _execute(order: ModelOrder, files: dict[str, bytes], data: Path, scratch: Path) -> ModelOrderResult:
    registry = ModelRegistry(data)
    old = load_for_nests(registry.in_use())
    new = _ordered_model(order, files, registry, scratch)
    frames = []
    if order.frames:
        frames = _unpack_checked_frames(files[order.frames.sha256], data, scratch / "frames")
    report = compare(old, new, frames)
    switched = order.action == "force" or (order.action == "switch" and report.no_worse)
    if switched and new.name != old.name:
        registry.put_in_use(new, "chosen in the app")
    return ModelOrderResult(
        order=order.id,
        old=old.name,
        new=order.model,
        comparisons=_comparison_messages(report),
        no_worse=report.no_worse,
        switched=switched,
    )


def _ordered_model(order: ModelOrder, files: dict[str, bytes], registry: ModelRegistry, scratch: Path) -> Model:
    """Loads the order's model from its download, or else from the registry, or else the shipped one."""
    if order.file:
        stem, _, _hash = Path(order.model).name.rpartition("-")
        path = scratch / f"{stem or 'model'}.onnx"
        path.write_bytes(files[order.file.sha256])
        return load_for_nests(path)
    if registered := registry.file_of(order.model):
        return load_for_nests(registered)
    shipped = load_for_nests(None)
    if shipped.name != order.model:
        raise InputError(coded("detector.no_such_model", "This barn has no model {model}", model=order.model))
    return shipped


def _unpack_checked_frames(zipped: bytes, data: Path, folder: Path) -> list[LabelledPicture]:
    """Returns the office's checked frames, and takes them off the label queue."""
    unzip(zipped, folder)
    frames = read_dataset(folder).pictures
    frame_ids = [frame.path.stem.rpartition("crop")[2] for frame in frames]
    with open_label_queue(data) as queue:
        queue.mark_checked(frame_ids)
    return frames


def _comparison_messages(report: ComparisonReport) -> list[ModelComparison]:
    return [
        ModelComparison(
            held_back=title == HELD_BACK,
            frames=comparison.frames,
            old=MistakeCounts(**comparison.old._asdict()),
            new=MistakeCounts(**comparison.new._asdict()),
        )
        for title, comparison in report.comparisons.items()
    ]
