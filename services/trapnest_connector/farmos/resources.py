"""Translates birds, visits and collections into farmOS's JSON:API resources. It does no I/O."""

from datetime import date, datetime, time, tzinfo
from typing import Any, NamedTuple

Resource = dict[str, Any]

ANIMAL = "asset--animal"
HARVEST = "log--harvest"
QUANTITY = "quantity--standard"
ANIMAL_TYPE = "taxonomy_term--animal_type"
UNIT = "taxonomy_term--unit"
EGGS_UNIT = "egg(s)"  # as farmOS's own egg module names it
MAX_NAME = 255  # characters, which is Drupal's limit
NOON = time(12)  # farmOS keeps a birthdate as a moment, and noon is on the same day for viewers in nearby time zones

_SEXES = {"female": "F", "male": "M"}


class HarvestEntry(NamedTuple):
    """The eggs that make one harvest log."""

    name: str
    time: datetime
    eggs: int
    bird: str | None
    basis: str
    review: bool
    notes: str


def harvest_entry(kind: str, data: dict[str, Any] | None) -> HarvestEntry | None:
    """Returns the eggs of a visit or of a floor collection, if it has any.

    A nest's collection gives none, since its eggs were counted when they were laid.
    """
    if data is None:
        return None
    match kind, data:
        case "visit", {"retracted": False, "eggs": int(eggs)} if eggs:
            return _visit_entry(data)
        case "collection", {"nest": None, "taken": int(eggs)} if eggs:
            return _floor_entry(data)
    return None


def _visit_entry(visit: dict[str, Any]) -> HarvestEntry:
    return HarvestEntry(
        name=f"Laid by {_layer_name(visit)} in {visit['barn']}/{visit['nest']}",
        time=datetime.fromisoformat(visit["end"] or visit["start"]),
        eggs=visit["eggs"],
        bird=visit["bird"],
        basis=visit["basis"],
        review=visit["review"],
        notes=f"Trapnest visit {visit['id']}, {visit['basis']}, with confidence {visit['confidence']:.2f}.",
    )


def _layer_name(visit: dict[str, Any]) -> str:
    if visit["bird"]:
        return str(visit["bird"])
    if visit["tag"]:
        return f"band {visit['tag']}"
    return "an unknown bird"


def _floor_entry(collection: dict[str, Any]) -> HarvestEntry:
    return HarvestEntry(
        name=f"Floor eggs in {collection['barn']}",
        time=datetime.fromisoformat(collection["time"]),
        eggs=collection["taken"],
        bird=None,
        basis="confirmed",
        review=False,
        notes=f"Trapnest collection {collection['id']}.",
    )


def identifier(resource_type: str, resource_id: str) -> Resource:
    """Returns what JSON:API calls a resource identifier object."""
    return {"type": resource_type, "id": resource_id}


def bare_animal(animal_id: str, name: str, species_id: str) -> Resource:
    """Returns the least that farmOS accepts as an animal."""
    relationships = {"animal_type": {"data": identifier(ANIMAL_TYPE, species_id)}}
    return identifier(ANIMAL, animal_id) | {"attributes": {"name": name[:MAX_NAME]}, "relationships": relationships}


def animal(animal_id: str, bird: dict[str, Any], species_id: str, parent_ids: list[str], zone: tzinfo) -> Resource:
    birthdate = None
    if bird["hatched"]:
        birthdate = _timestamp(datetime.combine(date.fromisoformat(bird["hatched"]), NOON, zone))
    resource = bare_animal(animal_id, bird["id"], species_id)
    resource["attributes"] |= {
        "sex": _SEXES.get(bird["sex"]),
        "birthdate": birthdate,
        "id_tag": [{"id": tag, "type": "leg_band", "location": "leg"} for tag in bird["bands"]],
    }
    resource["relationships"]["parent"] = {"data": [identifier(ANIMAL, parent_id) for parent_id in parent_ids]}
    return resource


def archive_attributes(archived: bool, major_version: int) -> dict[str, object]:
    """Returns the attributes that archive or restore an asset.

    In version 3, `archived` is a time that farmOS sets itself. Version 4 has no `status`.
    """
    if major_version >= 4:
        return {"archived": archived}
    return {"status": "archived" if archived else "active"}


def quantity(quantity_id: str, entry: HarvestEntry, unit_id: str) -> Resource:
    attributes = {"measure": "count", "value": {"numerator": entry.eggs, "denominator": 1}, "label": entry.basis}
    relationships = {"units": {"data": identifier(UNIT, unit_id)}}
    return identifier(QUANTITY, quantity_id) | {"attributes": attributes, "relationships": relationships}


def harvest(log_id: str, entry: HarvestEntry, saved_quantity: Resource, animal_id: str | None) -> Resource:
    # A log refers to one revision of its quantity, and would go on showing the old count without the new number.
    revision = {"target_revision_id": saved_quantity["attributes"]["drupal_internal__revision_id"]}
    attributes = {
        "name": entry.name[:MAX_NAME],
        "timestamp": _timestamp(entry.time),
        "status": "done",
        "flag": ["review"] if entry.review else [],
        "notes": {"value": entry.notes, "format": "default"},
    }
    relationships = {
        "asset": {"data": [identifier(ANIMAL, animal_id)] if animal_id else []},
        "quantity": {"data": [identifier(QUANTITY, saved_quantity["id"]) | {"meta": revision}]},
    }
    return identifier(HARVEST, log_id) | {"attributes": attributes, "relationships": relationships}


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds")  # Drupal takes no fraction of a second
