"""A site as a document: whole for the database and the site file, or veiled for a page."""

import re
from typing import Any

import yaml
from pydantic import SecretStr

from trapnest.errors import InputError
from trapnest.site.model import Site
from trapnest.site.section import VEIL

Document = dict[str, Any]

HEADER = "# Trapnest writes this file when the site is changed in the app, and takes up changes that are made here.\n"

# A login runs to the last "@", since people paste passwords that hold "@" or "/". Some makers put it in the path.
_ADDRESS = re.compile(r"(?P<scheme>\w+://)(?P<login>.*@)?(?P<host>[^/?#]*)(?P<path>.*)", re.DOTALL)
_SECRETS = {"secret", "client_secret", "password"}
_PLAIN_PATH = re.compile(r"[\w/.-]*")


def document_of(site: Site) -> Document:
    """With its passwords."""
    document: Document = {"timezone": site.timezone, "species": site.species} | site.model_dump(exclude_defaults=True)
    for _, each in _destinations(document):
        each.update({key: value.get_secret_value() for key, value in each.items() if isinstance(value, SecretStr)})
    return document


def mask_address(address: str) -> str:
    """Without its login, and without any path that could hold one."""
    if not (parts := _ADDRESS.fullmatch(address)):
        return address
    if re.search("[?=]", parts["login"] or ""):  # that "@" may be inside a password in the query
        return parts["scheme"] + VEIL
    path = parts["path"] if _PLAIN_PATH.fullmatch(parts["path"]) else f"/{VEIL}"
    return f"{parts['scheme']}{f'{VEIL}@' if parts['login'] else ''}{parts['host']}{path}"


def masked_document(site: Site) -> Document:
    document = document_of(site)
    for camera in _cameras(document).values():
        camera["source"] = mask_address(camera["source"])
    for _, each in _destinations(document):
        each.update(dict.fromkeys(_SECRETS & each.keys(), VEIL), url=mask_address(each["url"]))
    return document


def restore_masked(site: Site, known: Site | None) -> Site:
    """What was shown veiled, and has come back as it was, stands for what is known."""
    document, before = document_of(site), document_of(known) if known else {}
    sources = {place: camera["source"] for place, camera in _cameras(before).items()}
    for place, camera in _cameras(document).items():
        if place in sources and camera["source"] == mask_address(sources[place]):
            camera["source"] = sources[place]
        elif f"//{VEIL}" in camera["source"] or camera["source"].endswith(f"/{VEIL}"):
            raise InputError(f"The source of camera {place[1]} holds {VEIL}. Give all of it, with its password")
    earlier = _destinations(before)
    for system, each in _destinations(document):
        if hidden := [key for key in _SECRETS if each.get(key) == VEIL] + (["url"] if VEIL in each["url"] else []):
            # Only for the same address, or a secret could be sent on to another.
            same = [
                old for name, old in earlier if name == system and each["url"] in (old["url"], mask_address(old["url"]))
            ]
            if not same or not same[0].keys() >= {*hidden}:
                raise InputError(
                    f"The {hidden[0]} of the {system} {mask_address(each['url'])} is {VEIL}. Give the real one"
                )
            earlier.remove((system, same[0]))
            each.update({key: same[0][key] for key in hidden})
    return Site.model_validate(document)


def site_text(document: Document) -> str:
    return HEADER + yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 16)


def _destinations(document: Document) -> list[tuple[str, Document]]:
    hooks = [("webhook", hook) for hook in document.get("webhooks", [])]
    return hooks + [(system, document[system]) for system in ("farmos", "home_assistant") if system in document]


def _cameras(document: Document) -> dict[tuple[str, str], Document]:
    """Those that have a source, by barn and id."""
    barns = document.get("barns", [])
    return {(barn["id"], each["id"]): each for barn in barns for each in barn.get("cameras", []) if "source" in each}


class _Dumper(yaml.SafeDumper):
    """Writes as the manual does: lists indented, and a polygon on one line."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_items(self, items: list[object]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, not any(isinstance(i, dict) for i in items))


_Dumper.add_representer(list, _Dumper.represent_items)
