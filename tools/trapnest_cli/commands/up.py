"""`trapnest up`: a real site on this machine."""

import os
import sys
from argparse import ArgumentParser, Namespace
from functools import cache
from pathlib import Path

from trapnest.errors import InputError
from trapnest.site import load_site
from trapnest.vision.model import Model
from trapnest_counter.counter import METHODS
from trapnest_detector.nest_detection import require_nest_classes
from trapnest_detector.zones.zone_detection import require_species
from trapnest_host.interrupts import until_interrupted
from trapnest_host.local_site import OWN_SERVERS, USUAL_PORT, LocalSite, Options
from trapnest_host.running import read_env
from trapnest_host.services import places_of


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--site", type=Path, help="the site file; a barn box needs none")
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the record; keep it safe")
    parser.add_argument("--env", type=Path, help="settings from `trapnest init`, for an office or a barn box")
    parser.add_argument("--model", type=Path, help="an ONNX model (default: the shipped one)")
    parser.add_argument("--method", choices=METHODS, default="ledger", help="debounce is the paper's (default: ledger)")
    parser.add_argument(
        "--detectors", type=int, choices=range(1, 65), default=1, metavar="N", help="workers (default: 1)"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="where pages and sensors connect; 0.0.0.0 opens both to the farm"
    )
    parser.add_argument("--port", type=int, help=f"the pages' port (default: {USUAL_PORT} if it is free)")
    own = parser.add_argument_group("servers of your own, in place of the ones that Trapnest starts")
    for name, example in OWN_SERVERS.items():
        variable = f"TRAPNEST_{name.upper()}_URL"
        own.add_argument(
            f"--{name}", metavar="URL", default=os.environ.get(variable), help=f"{example} (or {variable})"
        )


def run(args: Namespace) -> None:
    settings = read_env(args.env) if args.env else {}
    if args.site:
        _check_zones(args.site)
    elif "office" in places_of(settings):
        raise InputError("Give the site file with --site. `trapnest init` writes one")
    if args.model:
        require_nest_classes(Model.load(args.model))
    own = {name: url for name in OWN_SERVERS if (url := getattr(args, name))}
    options = Options(own, args.model, args.method, args.detectors, args.host, args.port, settings)
    with until_interrupted(), LocalSite(args.site, args.data, options) as farm:
        where = f"at {farm.api}, with its token in {farm.runtime_file}" if "API" in farm.settings else "as a barn box"
        print(f"Trapnest is running {where}. Ctrl-C stops it.", flush=True)
        if "API" in farm.settings and sys.stdout.isatty():  # to a person, and never into a log
            print(f"Open {farm.api}/#token={farm.token}")
        while True:
            farm.tend()


def _check_zones(site_file: Path) -> None:
    """The nests' model may be switched at any time, so a zone that uses it is checked at each look instead."""
    load = cache(Model.load)
    for zone in (zone for barn in load_site(site_file).barns for zone in barn.zones):
        if zone.model:
            require_species(load(site_file.parent / zone.model), zone)
