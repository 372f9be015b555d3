"""How the office's site becomes a message for each barn, and those messages a site again.

A camera's source may hold its password, so sources travel sealed, and only the camera service has the key.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from trapnest.errors import InputError, first_fault
from trapnest.messages import SiteConfig
from trapnest.site.model import Barn, Nest, Site
from trapnest.site.readers import Profile

if TYPE_CHECKING:
    from nacl.secret import SecretBox

SHORTEST_KEY = 16
_OFFICE_ONLY = {"barns", "webhooks", "farmos", "home_assistant"}
_NOT_COUNTED = {"source", "snapshot_interval_s", "zones"}


def config_for(site: Site, barn: Barn, version: int, key: str) -> SiteConfig:
    layout = barn.model_dump(mode="json", exclude_defaults=True, exclude={"cameras": {"__all__": {"source"}}})
    common = site.model_dump(mode="json", exclude_defaults=True, exclude=_OFFICE_ONLY)
    sources = {camera.id: camera.source for camera in barn.cameras if camera.source}
    sealed = bytes(_box(key).encrypt(json.dumps(sources).encode())) if sources else None
    return SiteConfig(version=version, site=common | {"barns": [layout]}, sources=sealed)


def site_from(configs: Mapping[str, SiteConfig], key: str | None) -> Site | None:
    """The barns that these describe, if any is left. With no key, their cameras have no sources."""
    common: dict[str, Any] = {}
    barns: dict[str, Barn] = {}
    profiles: dict[str, Profile] = {}
    try:
        for name, config in sorted(configs.items(), key=lambda item: item[1].version):
            if config.site is not None:
                part = Site.model_validate(config.site)
                barns[name] = _with_sources(part.barn(name), config.sources, key)
                profiles |= {profile.id: profile for profile in part.reader_profiles}  # some barns may lag behind
                common = config.site
        whole = common | {"barns": [barns[name] for name in sorted(barns)], "reader_profiles": [*profiles.values()]}
        return Site.model_validate(whole) if barns else None
    except ValidationError as error:
        raise InputError(f"Is the office's Trapnest newer than this one? {first_fault(error)}") from None


def _with_sources(barn: Barn, sealed: bytes | None, key: str | None) -> Barn:
    if sealed is None or key is None:
        return barn
    from nacl.exceptions import CryptoError

    try:
        sources = json.loads(_box(key).decrypt(sealed))
    except CryptoError:
        raise InputError("The cameras' sources cannot be unsealed. Give it the office's TRAPNEST_SITE_KEY") from None
    cameras = [camera.model_copy(update={"source": sources.get(camera.id)}) for camera in barn.cameras]
    return barn.model_copy(update={"cameras": cameras})


def _box(key: str) -> "SecretBox":
    from nacl.secret import SecretBox  # most services never need it

    if len(key) < SHORTEST_KEY:
        raise InputError(
            f"Cameras' sources are sealed with TRAPNEST_SITE_KEY. Set it to the same {SHORTEST_KEY} or more random "
            "characters for the api and the camera services"
        )
    return SecretBox(hashlib.sha256(key.encode()).digest())


def restart_key(service: str, site: Site, named_barns: list[str]) -> object:
    """What a service's `run` is built on. It is entered anew only when this changes."""
    barns = [barn for barn in site.barns if barn.id in named_barns or not named_barns]
    match service:
        case "camera":  # it swaps single cameras as it runs, so that the others miss nothing
            return site.timezone, {barn.id for barn in barns}
        case "detector":
            return {barn.id: {each.id: (_shapes(each.nests), each.zones) for each in barn.cameras} for barn in barns}
        case "rfid":
            return site.profiles, {barn.id: (barn.polled_lines, barn.readers, _wiring(barn)) for barn in barns}
        case "connector":
            return site
        case "guard":
            return site.timezone, {barn.id: _defences(barn) for barn in barns}
    layouts = {
        barn.id: barn.model_dump(
            exclude={"lines": True, "sensors": True, "deterrents": True, "cameras": {"__all__": _NOT_COUNTED}}
        )
        for barn in barns
    }
    return site.model_dump(exclude={*_OFFICE_ONLY, "reader_profiles"}), layouts


def _wiring(barn: Barn) -> object:
    """The gateway takes up all else about a sensor as it runs."""
    return [sensor for sensor in barn.sensors if sensor.modbus], set().union(*(each.topics for each in barn.sensors))


def _defences(barn: Barn) -> object:
    zones = {camera.id: camera.zones for camera in barn.cameras if camera.zones}
    return zones, [(deterrent, barn.line_of(deterrent)) for deterrent in barn.deterrents]


def _shapes(nests: list[Nest]) -> object:
    return [(nest.id, nest.polygon) for nest in nests]
