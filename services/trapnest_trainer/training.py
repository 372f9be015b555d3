"""A training run, from folders of labelled pictures to one model file."""

import time
from collections.abc import Callable
from tempfile import TemporaryFile

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from trapnest.errors import InputError
from trapnest.vision.datasets import read_dataset
from trapnest_trainer import model_file
from trapnest_trainer.checkpoint import Checkpoint
from trapnest_trainer.feed import Feed, box_shapes
from trapnest_trainer.finishing import Candidate, Trial, best_form
from trapnest_trainer.hardware import GPU_BATCH_SCALE, Hardware
from trapnest_trainer.loop import Learner, Tally
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.networks.anchor_head import AnchorHead
from trapnest_trainer.photos import Album, gather
from trapnest_trainer.recipes import RECIPES, Recipe
from trapnest_trainer.request import DEFAULT_ARCH, TrainRequest
from trapnest_trainer.scenes.studio import Roles
from trapnest_trainer.starting import Knowledge, Start, describe, starting_point
from trapnest_trainer.strong_stage import StrongStage
from trapnest_trainer.syllabus import Syllabus

Say = Callable[[str], None]

FEW_PICTURES = 30  # so few are soon learnt by heart, unless twice the usual share is scenes
MIN_TRAINING_SHARE = 0.25  # of the minutes, even where reading and finishing leave less


def train(order: TrainRequest, started: float, say: Say = print) -> None:
    """`started` is the monotonic time from which the order's minutes count."""
    _check(order)
    cv2.setNumThreads(1)  # on pictures this small, its threads only get in torch's way
    torch.manual_seed(order.seed)
    random = np.random.default_rng(order.seed)
    album = _read(order, random, say)
    hardware = Hardware.find(order.threads)
    start = starting_point(order, album, hardware.on_gpu, say)
    form, recipe = describe(start, order, album), _recipe_name(order, start, album)
    pace = RECIPES[recipe].onward_pace if start.knowledge is Knowledge.MODEL else 1
    scenes = _scene_share(order, RECIPES[recipe], album)
    syllabus = Syllabus(album, form, RECIPES[recipe], scenes, pace, start.knowledge is Knowledge.NOTHING)
    if isinstance(start.network.head, AnchorHead) and start.knowledge is not Knowledge.MODEL:
        start.network.head.fit_anchors(box_shapes(syllabus))
    narrowed = f" at --width {form.width}" if form.width < 1 else ""
    say(f"Training {form.arch}{narrowed} by the {recipe} recipe, from {start.origin}, on {hardware}.")
    say(f"Whole pictures are scaled to {form.whole_px} px; {syllabus.scene_share:.0%} of windows are generated scenes.")
    trial = Trial.of(syllabus, random)
    learner = Learner(start.network, syllabus, hardware)
    strong_share = _strong_share(order, start, syllabus.recipe)
    budget_s = order.minutes * 60
    quick_s = (1 - strong_share) * budget_s
    _learn(order, learner, syllabus, hardware, trial, quick_s, time.monotonic() - started, say)
    torch.set_num_threads(1)
    network = learner.best.cpu()
    best = best_form(network, form, trial, order.int8)
    history = {
        "start": start.origin,
        "data": [folder.resolve().name for folder in order.data],
        "recipe": recipe,
        "steps": learner.tally.steps,
        "precision": best.precision,
    }
    calibration = {"thresholds": best.thresholds, "steepness": network.head.steepness}
    form = form.model_copy(update={**calibration, "training": history})
    model = model_file.described(best.graph, form, network)
    say(_verdict(best))
    checkpoints = [Checkpoint(order, syllabus)]
    if strong_share:
        stage = StrongStage(order, syllabus, hardware, say)
        model, report = stage.run(model, trial, budget_s - (time.monotonic() - started))
        say(report)
        checkpoints.append(stage.checkpoint)
    model_file.save(order.out, model)
    for checkpoint in checkpoints:
        checkpoint.path.unlink()
    say(f"Wrote {order.out} ({best.precision}, {order.out.stat().st_size / 1e6:.1f} MB).")


def _check(order: TrainRequest) -> None:
    """Find now what would otherwise waste the whole run."""
    if order.arch not in (None, *ARCHITECTURES):
        raise InputError(f"there is no --arch {order.arch}. Choose from: {', '.join(ARCHITECTURES)}.")
    if order.recipe not in (None, *RECIPES):
        raise InputError(f"there is no --recipe {order.recipe}. Choose from: {', '.join(RECIPES)}.")
    if order.out.is_dir():
        raise InputError(f"--out {order.out} is a folder. Name a file, such as {order.out / 'barn.onnx'}.")
    order.out.parent.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=order.out.parent).close()


def _read(order: TrainRequest, random: np.random.Generator, say: Say) -> Album:
    datasets = [read_dataset(folder) for folder in order.data]
    for dataset in datasets:
        say(dataset.report())
    album = gather(datasets, order.by_kind, random)
    for note in album.notes:
        say(note)
    say(f"Learning {', '.join(album.classes)} from {len(album.train)} pictures; {len(album.validation)} are held out.")
    return album


def _recipe_name(order: TrainRequest, start: Start, album: Album) -> str:
    for_the_data = "quick" if album.of_nests else "close-up" if album.close_ups else "small"
    return order.recipe or ARCHITECTURES[start.arch].recipe or for_the_data


def _scene_share(order: TrainRequest, recipe: Recipe, album: Album) -> float:
    if Roles.among(album.classes):
        usual = recipe.scene_share * (2 if len(album.train) < FEW_PICTURES else 1)
        return usual if order.scenes is None else order.scenes
    if order.scenes:
        raise InputError(
            "generated scenes need one class for eggs and at most one for birds. Add --by-kind, or leave --scenes out."
        )
    return 0


def _strong_share(order: TrainRequest, start: Start, recipe: Recipe) -> float:
    """Someone who chooses another network or backbone wants to see that one's results."""
    if order.strong is not None:
        return order.strong
    is_default = start.arch == DEFAULT_ARCH and order.pretrained and not order.backbone
    return recipe.strong.time_share if is_default else 0


def _learn(
    order: TrainRequest,
    learner: Learner,
    syllabus: Syllabus,
    hardware: Hardware,
    trial: Trial,
    budget_s: float,
    preparing_s: float,
    say: Say,
) -> None:
    checkpoint = Checkpoint(order, syllabus)
    checkpoint.resume(learner, say)

    def progress(tally: Tally) -> float:
        if not budget_s:
            return 1
        if order.steps:
            return tally.steps / order.steps
        finishing_s = trial.expected_s(syllabus.form, tally.pixels / tally.seconds)
        training_s = max(budget_s - preparing_s - finishing_s, MIN_TRAINING_SHARE * budget_s)
        return max(tally.seconds / training_s, tally.pixels / syllabus.most_pixels)

    on_gpu = hardware.on_gpu
    feed = Feed(syllabus, (order.seed, learner.tally.steps), GPU_BATCH_SCALE if on_gpu else 1)
    batches = DataLoader(feed, None, num_workers=hardware.threads if on_gpu else 0, pin_memory=on_gpu)
    checkpoint.run(learner, batches, progress, say)
    if not order.steps and learner.tally.pixels >= syllabus.most_pixels:
        say("Finished with time to spare: more training would only learn these pictures by heart. More pictures help.")
    if learner.stopped_early:
        say("Stopped early, since the held-out loss no longer fell. The model is that of its lowest.")


def _verdict(best: Candidate) -> str:
    lines = [
        f"Thresholds: {', '.join(f'{n} {t}' for n, t in zip(best.overall.classes, best.thresholds, strict=True))}."
    ]
    if best.held_out is None:
        lines.append("No picture was held out, so accuracy is unknown. Measure it on others with `trapnest eval`.")
    else:
        aps = (f"{name} {each.ap50:.1%}" for name, each in best.held_out.classes.items() if each.ap50 is not None)
        lines.append(f"AP50 on {best.held_out.pictures} held-out pictures: {', '.join(aps) or 'none has a label'}.")
    return "\n".join(lines)
