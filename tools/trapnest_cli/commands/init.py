"""`trapnest init`: a new site with fresh secrets. Running it again changes no secret and no site file."""

import os
import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pydantic import ValidationError

from trapnest.errors import InputError, first_fault
from trapnest.site import Site, load_site
from trapnest.site.writing import document_of, site_text
from trapnest_host.env_files import add_barn_box, container_user, write_env
from trapnest_host.files import write_secret


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", default=Path(), help="for compose, the checkout (default: .)")
    parser.add_argument("--timezone", help="the farm's, such as Asia/Shanghai (default: this machine's)")
    parser.add_argument("--species", default="goose", help="goose, duck, chicken, turkey or quail (default: goose)")
    parser.add_argument("--barn", action="append", default=[], help="a barn's name; repeat it (default: main)")
    parser.add_argument("--office", metavar="HOST", help="gives each --barn a box of its own, which finds us here")


def run(args: Namespace) -> None:
    folder, site_file = args.folder, args.folder / "site" / "site.yaml"
    if args.office and not (args.barn and re.fullmatch(r"[\w.-]+(:\d{1,5})?", args.office)):
        raise InputError("Give the office's address and each barn that has a box: --office 192.168.1.10 --barn north")
    site = load_site(site_file) if site_file.exists() else _write_site(site_file, args)
    barns = [site.barn(name).id for name in args.barn]
    for shared in (site_file.parent, folder / "backups"):
        shared.mkdir(mode=0o700, exist_ok=True)
    for shared in (site_file, site_file.parent, folder / "backups"):
        if os.geteuid() == 0 and shared.stat().st_uid == 0:
            os.chown(shared, *container_user())
    write_env(folder / ".env", {})
    print(f"The site is {site_file}: {site.species}, in the time zone {site.timezone}.")
    print(f"Its secrets are in {folder / '.env'}. Sign in to the pages with its TRAPNEST_TOKEN.")
    for barn in barns if args.office else ():
        print(f"Copy {add_barn_box(folder, barn, args.office)} to the box in {barn}, as .env.")
    print(f"Start with `docker compose up -d`, or with\n  trapnest up --env {folder / '.env'}", end=" ")
    print(f"--site {site_file} --data {folder / 'data'}")


def _write_site(path: Path, args: Namespace) -> Site:
    barns = [{"id": name} for name in args.barn or ["main"]]
    try:
        site = Site.model_validate({"timezone": args.timezone or _own_zone(), "species": args.species, "barns": barns})
    except ValidationError as error:
        raise InputError(first_fault(error)) from None
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_secret(path, site_text(document_of(site)))
    return site


def _own_zone() -> str:
    return str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2] or "UTC"
