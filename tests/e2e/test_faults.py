"""The short fault run. `python -m benchmarks.faults` is the long one."""

from random import Random

from benchmarks.faults import trial
from benchmarks.faults.deployment import deploy
from tests.barnyard import DAWN, eventually
from trapnest import topics
from trapnest.bus import Bus
from trapnest.messages import Picture
from trapnest.topics import Event
from trapnest_counter.reasons import BROKER_RESTARTED
from trapnest_host.running import settings_of

FAULTS = [
    *trial.faults_of("office", "mosquitto", "postgres", "recorder"),
    *trial.faults_of("north", "mosquitto", "redis", "counter"),
    *trial.faults_of("south", "link", "counter"),
]


def test_two_barns_and_their_office_lose_and_double_nothing_through_kills_and_cuts(tmp_path):
    site, recordings = trial.record_season(days=1, seed=1)
    rng = Random(1)
    with deploy(site, tmp_path) as farm:
        expected = trial.replayed_visits(recordings, tmp_path)
        trial.play(farm, recordings, trial.shuffled(FAULTS, rng), len(FAULTS), 0.6, rng)
        assert trial.await_agreement(farm, expected) == (len(expected), 0, 0, 0)
        assert len(expected) > 40
        assert "north" in {gap["barn"] for gap in farm.table("gaps") if gap["reason"] == BROKER_RESTARTED.text}

        farm.links["south"].cut(1)
        picture = Picture(time=DAWN, region=(0, 0, 1, 1), boxes=[], jpeg=b"a picture for review")
        with Bus(settings_of(farm.machines["south"].data)["MQTT_URL"], "camera", announce=False) as camera:
            camera.publish([Event(topics.PICTURE, "south", "n01", picture)])
        eventually(lambda: farm.api.get("barns/south/nests/n01/picture").is_success, 60)
        captured = farm.links["south"].captured
        assert captured[:2] == b"\x16\x03" and len(captured) > 10_000 and b"trapnest/v1" not in captured
