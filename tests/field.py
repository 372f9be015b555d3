"""A guarded field, and what another maker's camera says of it."""

from datetime import UTC, datetime

import yaml

from trapnest import topics
from trapnest.messages import Box, Detections
from trapnest.topics import Event

PLACE = (0.4, 0.4, 0.5, 0.6)
GOOSE = Box(label="Goose", score=0.9, box=PLACE)
CROW = Box(label="other_bird", score=0.9, box=PLACE)


def field(zone=(), horn=(), *, port="tcp://127.0.0.1:1", source=None, timezone="Asia/Shanghai"):
    """Returns a site's document, with no nests and no species. With `horn=None` it has no deterrent."""
    wheat = {"id": "wheat", "species": ["goose"], "deterrents": [] if horn is None else ["horn"]} | dict(zone)
    barn = {"id": "field", "cameras": [{"id": "mast", "source": source, "zones": [wheat]}]}
    if horn is not None:
        wiring = {} if "mqtt" in horn else {"modbus": {"line": "relays", "coil": 2}}
        barn |= {"lines": [{"id": "relays", "port": port}], "deterrents": [{"id": "horn"} | wiring | dict(horn)]}
    return {"timezone": timezone, "barns": [barn]}


def write_field(folder, *args, **kwargs):
    (path := folder / "site.yaml").write_text(yaml.safe_dump(field(*args, **kwargs)))
    return path


def look(time_s, *boxes, **more):
    found = Detections(time=datetime.fromtimestamp(time_s, UTC), boxes=boxes, **more)
    return Event(topics.DETECTIONS, "field", "mast", found)
