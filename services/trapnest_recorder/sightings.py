"""What a wild bird's sighting needs besides its row: her picture, and an alert."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from psycopg.types.json import Jsonb

from trapnest import topics
from trapnest.messages import Picture
from trapnest.store.alerts import Alert, end_alert, raise_alert
from trapnest.store.schema import Connection
from trapnest.topics import Event
from trapnest.zone_messages import Sighting
from trapnest_recorder.pictures import store_pictures

NEWS_FOR = timedelta(minutes=15)  # last night's backlog is recorded, and wakes nobody


def sighting_row(sighting: Sighting) -> dict[str, object]:
    firings = Jsonb([firing.model_dump(mode="json") for firing in sighting.firings])
    pictured = sighting.portrait and sighting.portrait.time
    return vars(sighting) | {"firings": firings, "pictured": pictured, "heard": datetime.now(UTC)}


def keep_portraits(connection: Connection, sightings: Sequence[Sighting]) -> None:
    """Among the nests' pictures, so that the same limits hold. No nest's name has a colon."""
    for sighting in sightings:
        if portrait := sighting.portrait:
            bird = portrait.box.model_copy(update={"label": "bird", "score": 1})  # so that it is never taken as clear
            picture = Picture(time=portrait.time, region=portrait.region, boxes=[bird], jpeg=portrait.jpeg)
            store_pictures(connection, [Event(topics.PICTURE, sighting.barn, f"zone:{sighting.zone}", picture)])


def alert_of_sightings(connection: Connection, sightings: Sequence[Sighting]) -> None:
    """Call it before they are stored. Each raises one alert, which ends with it."""
    query = "SELECT id FROM wild_sightings WHERE id = ANY(%s)"
    known = {name for (name,) in connection.execute(query, [[each.id for each in sightings]])} if sightings else set()
    for sighting in sorted(sightings, key=lambda each: each.revision):
        barn, zone, species = sighting.barn, sighting.zone, sighting.species
        subject = f"{barn}/{zone}/{sighting.id}"
        if sighting.id not in known and datetime.now(UTC) - sighting.last_seen < NEWS_FOR:
            facts = {"barn": barn, "zone": zone, "species": species, "sighting": sighting.id}
            raise_alert(connection, Alert("wild_bird", subject, f"Seen in zone {zone} of {barn}: {species}", facts))
        known.add(sighting.id)
        if sighting.end:
            end_alert(connection, "wild_bird", subject)
