"""Measures how well `train` learns fruit and wild birds with its defaults, and with each other network.

python -m benchmarks.networks DATA --minutes 30 --networks default
python -m benchmarks.networks DATA --minutes 3 --threads 1 --seeds 0 1
"""

import argparse
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inference import time_ms
from benchmarks.resource_usage import run_trapnest
from trapnest.vision.datasets import read_dataset
from trapnest.vision.model import Model
from trapnest.vision.pictures import read_picture
from trapnest.vision.scoring import SCORING_FLOOR, score
from trapnest_trainer import model_file
from trapnest_trainer.networks import ARCHITECTURES
from trapnest_trainer.request import DEFAULT_ARCH

TARGET_CLASSES = {"cherries": "cherry", "wild-birds": "goose"}
NETWORKS = {
    "default": [],
    "default-blank": ["--no-pretrained"],
    **{name: ["--arch", name] for name in ARCHITECTURES if name != DEFAULT_ARCH},
}
TIMED_ROUNDS = 15


def describe_accuracy(model: Model, data: Path) -> str:
    """Describes the model's accuracy on the validation split, for the class that matters in the data set."""
    target = TARGET_CLASSES[data.name]
    pictures = [picture for picture in read_dataset(data).pictures if picture.split == "val"]
    found = model.detect_whole([read_picture(picture.path) for picture in pictures], SCORING_FLOOR)
    result = score([picture.boxes for picture in pictures], found, [target]).classes[target]
    text = f"{target} AP50 {result.ap50:.1%}, recall {result.recall:.1%}, {result.counted} found for {result.labelled}"
    if result.pictures_without:
        text += f", in {result.false_alarms} of {result.pictures_without} pictures of others"
    return text


def describe_size(path: Path) -> str:
    metadata, network = model_file.read(path)
    weights = sum(weight.numel() for weight in network.parameters())
    history = metadata.training
    return (
        f"width {metadata.width}, {weights / 1e6:.1f} million weights, {path.stat().st_size / 1e6:.1f} MB, "
        f"{history['precision']}, {metadata.whole_px} px, {history['steps']} steps"
    )


def compare_speeds(models: dict[str, Path], data: Path) -> None:
    """Times each quick network from a decoded picture to its boxes, on one thread. The first is the baseline."""
    image = read_picture(read_dataset(data).pictures[0].path)
    loaded = {name: Model.load(path, quick=True) for name, path in models.items()}
    provider = next(iter(loaded.values())).provider
    times_ms = time_ms(
        {name: partial(model.detect_whole, [image]) for name, model in loaded.items()}, provider, TIMED_ROUNDS
    )
    baseline_ms = next(iter(times_ms.values()))
    for name, model_ms in times_ms.items():
        ratio = model_ms / baseline_ms
        print(
            f"{data.name}, {name}: {model_ms:.1f} ms, {1000 / model_ms:.0f} a second, {ratio:.2f} of the first's time"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--sets", nargs="+", choices=TARGET_CLASSES, default=list(TARGET_CLASSES))
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep models here, and use those that it has")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        for data in (args.data / name for name in args.sets):
            models = {}
            for seed, name in product(args.seeds, args.networks):
                out = folder / f"{data.name}-{name}-{args.minutes:g}-{seed}.onnx"
                models[name] = out
                print(f"{data.name}, {name}, seed {seed}", flush=True)
                if not out.exists():
                    budget = ["--minutes", args.minutes, "--threads", args.threads, "--seed", seed]
                    cost = run_trapnest("train", data, *NETWORKS[name], *budget, "--out", out)
                    print(f"  took {cost.wall_s:.0f} s, on {cost.cpu_s / cost.wall_s:.2f} cores")
                model = Model.load(out, args.threads)
                print(f"  {describe_accuracy(model, data)}\n  {describe_size(out)}", flush=True)
                if model.is_strong:
                    print(f"  the quick network alone: {describe_accuracy(model.quick, data)}", flush=True)
            compare_speeds(models, data)


if __name__ == "__main__":
    main()
