"""`trapnest traits`: each bird's traits from a flock file and an egg file, by the app's own rules."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cache
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from trapnest.errors import InputError
from trapnest.site import Species
from trapnest.tables import MAX_BYTES
from trapnest.times import parse_date
from trapnest_api.exports.spreadsheets import csv_file, xlsx_file
from trapnest_api.flock import bird_file, egg_file
from trapnest_api.flock.bird import DETAILS, Bird
from trapnest_api.flock.remarks import Remark
from trapnest_api.flock.sheet import Choices, Sheet
from trapnest_api.records.species import BIOLOGY
from trapnest_api.records.traits import Season, Traits, places_watching, traits_of
from trapnest_api.records.watch import ObservedTime

SHOWN = 25  # remarks of a file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--birds", type=Path, required=True, help="the flock file: CSV or Excel, a row for each bird")
    parser.add_argument("--eggs", type=Path, required=True, help="the egg file: CSV or Excel, or a visits.csv")
    parser.add_argument("--species", type=str.lower, choices=get_args(Species), required=True)
    parser.add_argument("--out", type=Path, required=True, help="the .csv or .xlsx file to write")
    parser.add_argument("--inferred", action="store_true", help="count inferred eggs too")
    parser.add_argument("--since", type=parse_date, default=date.min, metavar="DAY", help="the season's first day")
    parser.add_argument("--until", type=parse_date, default=date.max, metavar="DAY", help="the season's last day")
    parser.add_argument("--dates", choices=("dmy", "mdy"), help="how to read 01/02/2026, where no other date shows it")
    parser.add_argument(
        "--timezone", type=_zone, help="the farm's (default: each time is on the clock it is written in)"
    )
    for name, fields in (("birds", bird_file.HEADINGS), ("eggs", egg_file.HEADINGS)):
        parser.add_argument(f"--{name}-sheet", metavar="NAME", help="its sheet (default: the one that fits best)")
        parser.add_argument(
            f"--{name}-column",
            action="append",
            default=[],
            metavar="FIELD=HEADING",
            help=f"a heading that is not recognised. The fields are {', '.join(fields)}",
        )


def run(args: Namespace) -> None:
    if args.out.exists() and any(args.out.samefile(path) for path in (args.birds, args.eggs)):
        raise InputError(f"--out would overwrite {args.out}. Name another file")
    roll = bird_file.Roll({}, {})
    choices = Choices.given(args.dates, args.birds_sheet, args.birds_column, bird_file.HEADINGS)
    _report(bird_file.BirdFile(_content(args.birds), choices, roll), args.birds, "birds")
    choices = Choices.given(args.dates, args.eggs_sheet, args.eggs_column, egg_file.HEADINGS)
    eggs = egg_file.EggFile(_content(args.eggs), choices, roll, args.timezone)
    _report(eggs, args.eggs, "eggs")

    found = list(_traits(eggs, args))
    columns = ("bird", *DETAILS, *Traits.model_fields)
    rows = ((bird.id, *(getattr(bird, name) for name in DETAILS), *vars(traits).values()) for bird, traits in found)
    args.out.parent.mkdir(parents=True, exist_ok=True)
    with args.out.open("wb") as out:
        zone = ZoneInfo("UTC")  # no trait is a moment
        excel = args.out.suffix.lower() == ".xlsx"
        out.writelines(xlsx_file("traits", columns, rows, zone) if excel else csv_file(columns, rows, zone))
    if not args.inferred and (inferred := sum(traits.inferred for _, traits in found)):
        print(f"{inferred:,} inferred eggs are left out. Add --inferred to count them.", file=sys.stderr)
    laid = [traits.eggs for _, traits in found if traits.eggs]
    print(f"{len(found):,} birds, of whom {len(laid):,} laid {sum(laid):,} eggs. Wrote {args.out}")


def _traits(eggs: egg_file.EggFile, args: Namespace) -> Iterator[tuple[Bird, Traits]]:
    periods, season = eggs.periods(), Season(args.since, args.until)
    watch = cache(lambda batches: ObservedTime(periods[batch] for batch in batches))
    own = defaultdict(list)
    for row in eggs.eggs:
        own[row.bird].append(row)
    for bird in eggs.roll.birds.values():
        if not bird.ancestor:
            rows = own[bird.id]
            places = places_watching(bird, {row.batch for row in rows}, (), periods)
            layings, biology = [row.laying for row in rows], BIOLOGY[args.species]
            yield bird, traits_of(bird, layings, watch(places), biology, season=season, with_inferred=args.inferred)


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ArgumentTypeError(f"{name!r} is not a time zone. Use a name such as Asia/Shanghai") from None


def _report(sheet: Sheet, path: Path, option: str) -> None:
    if sheet.faults:
        raise InputError(_lines(sheet.faults, path, option))
    if sheet.warnings:
        print(_lines(sheet.warnings, path, option, "Warning: "), file=sys.stderr)


def _lines(remarks: list[Remark], path: Path, option: str, lead: str = "") -> str:
    cures = {"ambiguous_date": ", with --dates", "no_column": f" with --{option}-column FIELD=HEADING"}
    cures["maybe_count"] = ", with --eggs-column eggs=HEADING, or with --eggs-column eggs= for an egg a row"
    cures["other_sheets"] = f". Choose another with --{option}-sheet"
    lines = [
        f"{lead}{path}{f', line {one.line}' if one.line else ''}: {one.text}{cures.get(one.code, '')}"
        for one in remarks[:SHOWN]
    ]
    return "\n".join(lines + [f"... and {len(remarks) - SHOWN} more"] * (len(remarks) > SHOWN))
