"""`trapnest backup` saves a site in one file, while it runs or while it is stopped."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from trapnest.errors import InputError
from trapnest_cli.backups.saving import write_backup
from trapnest_cli.backups.stores import STORES, open_stores
from trapnest_host.running import add_data_argument, find_settings


def add_arguments(parser: ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("--out", type=Path, default=Path(), help="a file, or a folder for a dated one (default: .)")


def run(args: Namespace) -> None:
    local_stores = [name for name in STORES if (args.data / name).is_dir()]
    if not local_stores and not find_settings(args.data):
        raise InputError(f"{args.data} holds no record. Give the folder that `trapnest up --data` uses")
    path: Path = args.out
    if path.is_dir():
        path /= time.strftime("trapnest-%Y-%m-%d-%H%M%S.zip")
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_stores(args.data, local_stores) as settings:
        manifest = write_backup(path, args.data, settings)
    contents = f"{manifest['visits']:,} visits" if "visits" in manifest else "the counter's state but NO database"
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB), with {contents}.")
    print("It holds passwords. Keep it private, and on another disk.")
