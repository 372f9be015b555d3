"""A few days on a small farm, which put something into every table and store of a running release.

It uses only what a release promises to keep: commands, routes and topics. A release that adds a table adds to it here.
"""

import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import cv2

from tests.barnyard import DAWN, eventually
from tests.releases.fixture import WEBHOOK_PORT
from tests.toy_models import BIRD, EGG, scene, write_model, write_yolo_set

ADA = "156000000000001"
BEA = "156000000000002"
CLEO = "156000000000003"
STRANGER = "156000000000009"
PASSWORD = "only for this fixture"
LOOK_EVERY_S = 20
VISIT_S = 1800
EMPTY_S = 300  # before and after a visit
SITE = f"""\
timezone: Asia/Shanghai
species: goose
webhooks:
  - url: http://127.0.0.1:{WEBHOOK_PORT}/eggs
    secret: whsec_{b64encode(b"only for this fixture").decode()}
barns:
  - id: north
    deterrents:
      - {{id: horn, mqtt: {{topic: cmnd/horn/POWER}}, pulse_s: 0.5}}
    cameras:
      - id: cam1
        nests:
          - {{id: n01, polygon: [[0.03, 0.2], [0.33, 0.2], [0.33, 0.8], [0.03, 0.8]]}}
          - {{id: n02, polygon: [[0.35, 0.2], [0.65, 0.2], [0.65, 0.8], [0.35, 0.8]]}}
      - id: yard
        zones:
          - {{id: gate, species: [bird], deterrents: [horn]}}
  - id: south
    cameras:
      - id: cam1
        nests:
          - {{id: n01, polygon: [[0.03, 0.2], [0.33, 0.2], [0.33, 0.8], [0.03, 0.8]]}}
  - id: west
    cameras:
      - id: cam1
        nests:
          - {{id: n01, polygon: [[0.03, 0.2], [0.33, 0.2], [0.33, 0.8], [0.03, 0.8]]}}
"""

# Routes whose answers do not depend on today's date.
ROUTES = (
    "visits",
    "eggs",
    "gaps",
    "review",
    "corrections",
    "collections",
    "collected-eggs",
    "flock/birds",
    "flock/unknown-bands",
    "hatching/matings",
    "hatching/eggs",
    "records/seasons",
    "accounts",
    "tokens",
    "site/versions",
    "alerts",
    "deliveries",
    "sightings",
    "checks",
    "teach/frames",
)


def visit_messages(barn, start, tags, eggs_before=0, eggs_after=1):
    """Returns what a camera and a reader send about one visit to nest n01, in order of time."""
    bird = {"label": "bird", "score": 0.9, "box": [0.05, 0.3, 0.3, 0.7]}
    messages = []
    for second in range(-EMPTY_S, VISIT_S + EMPTY_S, LOOK_EVERY_S):
        moment = (start + timedelta(seconds=second)).isoformat()
        if second < 0:
            boxes = _eggs(eggs_before)
        elif second < VISIT_S:
            boxes = [bird]
        else:
            boxes = _eggs(eggs_after)
        detections = {"time": moment, "boxes": boxes, "model": "toy"}
        messages.append((f"trapnest/v1/{barn}/camera/cam1/detections", detections))
        if boxes == [bird] and second % 120 == LOOK_EVERY_S:
            messages += [(f"trapnest/v1/{barn}/nest/n01/tag", {"time": moment, "tag": tag}) for tag in tags]
    return messages


def _eggs(count):
    lefts = [0.06 + 0.06 * number for number in range(count)]
    return [{"label": "egg", "score": 0.9, "box": [left, 0.5, left + 0.03, 0.54]} for left in lefts]


class MadeUpFarm:
    """Plays the farm's story on a `RunningRelease`."""

    def __init__(self, site, receiver):
        self._site = site
        self._receiver = receiver
        self._now = datetime.now(UTC).replace(microsecond=0)

    def play(self):
        """Returns the facts that a test needs. It leaves work waiting in every queue, as a sudden stop would."""
        logins = self._add_people()
        self._add_flock()
        self._lay_eggs()
        self._collect_and_hatch()
        self._check_by_eye()
        sensor = self._add_sensor()
        self._scare_a_wild_bird()
        self._teach()
        open_visit = self._let_a_goose_sit()
        self._leave_work_waiting()
        return logins | {"sensor": sensor, "open_visit": open_visit}

    def _hours_ago(self, hours):
        return self._now - timedelta(hours=hours)

    def _days_ago(self, days):
        return self._hours_ago(24 * days).date().isoformat()

    def _add_people(self):
        site = self._site
        for name, role in (("mei", "admin"), ("小王", "worker")):
            site.send("POST", "accounts", name=name, role=role, password=PASSWORD)
        site.sign_in("mei", PASSWORD)
        issued = site.send("POST", "tokens", label="the farm's spreadsheet", role="admin")
        return {"account": {"name": "mei", "password": PASSWORD}, "api_token": issued["token"]}

    def _add_flock(self):
        site = self._site
        site.send("POST", "flock/birds", id="GANDER", sex="male", pen="p1", hatched=self._days_ago(900))
        site.send("POST", "flock/birds", id="GRANNY", sex="female", departed=self._days_ago(100), fate="sold")
        for name, band in (("ADA", ADA), ("BEA", BEA), ("CLEO", CLEO)):
            facts = {"sex": "female", "hatched": self._days_ago(400), "line": "扬州", "dam": "GRANNY"}
            site.send("POST", "flock/birds", id=name, band=band, pen="p1", **facts)
        site.send("POST", "flock/moves", birds=["CLEO"], pen="p2", day=self._days_ago(10))
        site.send("POST", "hatching/matings", pen="p1", sire="GANDER", first_day=self._days_ago(60))
        site.send("POST", "records/seasons", name="Spring 春", first_day=self._days_ago(50))
        earlier_eggs = "bird,date,eggs\n" + "".join(f"ADA,{self._days_ago(days)},1\n" for days in (40, 38, 36))
        site.api.post("flock/imports/eggs?save=true", content=earlier_eggs).raise_for_status()

    def _lay_eggs(self):
        """The hours between visits, in which the camera is silent, become gaps."""
        site = self._site
        site.publish(visit_messages("north", self._hours_ago(11), [], 0, 1))
        site.publish(visit_messages("north", self._hours_ago(9), [ADA], 1, 2))
        site.publish(visit_messages("north", self._hours_ago(8), [BEA, CLEO], 2, 3))
        site.publish(visit_messages("north", self._hours_ago(7), [], 3, 3))
        site.publish(visit_messages("north", self._hours_ago(6), [STRANGER], 3, 4))
        fault = {"time": self._hours_ago(5).isoformat(), "ok": False, "detail": "Connection refused"}
        site.publish([("trapnest/v1/north/camera/cam1/heartbeat", fault)])
        site.publish([("trapnest/v1/north/reader/n02/heartbeat", fault | {"detail": "Unit 2 does not answer"})])
        boxes = [{"label": "bird", "score": 0.9, "box": BIRD}, {"label": "egg", "score": 0.6, "box": EGG}]
        for hours in (8.9, 8.7, 7.9, 7.7, 6.9, 6.7, 5.9):
            image = scene(width=round(20 * hours), height=80)
            jpeg = b64encode(cv2.imencode(".jpg", image)[1].tobytes()).decode()
            picture = {"time": self._hours_ago(hours).isoformat(), "region": [0, 0, 1, 1], "boxes": boxes, "jpeg": jpeg}
            site.publish([("trapnest/v1/north/nest/n01/picture", picture)])
        eventually(lambda: sum(bool(visit["end"]) for visit in site.items("visits")) >= 5, 90)

    def _visit_at(self, hours_ago):
        start = self._hours_ago(hours_ago)
        visits = self._site.items("visits?barn=north")
        return min(visits, key=lambda visit: abs(datetime.fromisoformat(visit["start"]) - start))["id"]

    def _collect_and_hatch(self):
        site = self._site
        site.send("POST", f"visits/{self._visit_at(8)}/corrections", tag=BEA, eggs=1)
        site.send("POST", f"visits/{self._visit_at(6)}/corrections", tag=ADA, eggs=2)
        mistaken = max(correction["id"] for correction in site.items("corrections"))
        site.send("POST", f"corrections/{mistaken}/undo")
        eggs = [{"weight_g": 151.5}, {"cracked": True}, {}, {}]
        site.send("POST", "collections", barn="north", nest="n01", eggs=eggs)
        site.send("POST", "collections", barn="north", nest=None, eggs=[{}])
        code = next(egg["code"] for egg in site.items("collected-eggs") if egg["weight_g"])
        for stage in ("set", "fertile", "hatched"):
            site.send("POST", "hatching/eggs", codes=[code], stage=stage)
        site.send("POST", "hatching/offspring", code=code, id="GOSLING", sex="female", pen="p3")

    def _check_by_eye(self):
        site = self._site
        span = {"start": self._hours_ago(10).isoformat(), "end": self._hours_ago(8.2).isoformat()}
        site.send("POST", "checks", barn="north", nests=["n01"], **span)
        seen = {"nest": "n01", "time": self._hours_ago(8.8).isoformat(), "bird": "ADA", "eggs": 1}
        site.send("POST", "checks/1/sightings", **seen)

    def _add_sensor(self):
        """Its reading is over its limit, which raises an alert, and its second message is set aside."""
        site = self._site
        lines = site.command("sensor", "add", "climate", "--barn", "north").splitlines()
        login = {line.split()[0].lower(): line.split()[1] for line in lines if line.startswith(("User", "Password"))}
        site.send("PUT", "site/barns/north/sensors/climate/values/temperature", unit="°C", high=30)
        topic = "trapnest/v1/north/sensor/climate"

        def too_hot():
            site.publish([(topic, {"temperature": 35.5}), (topic, ["no", "object"])])
            time.sleep(2)
            return any("climate" in alert["subject"] for alert in site.items("alerts"))

        eventually(too_hot, 180)
        eventually(lambda: any("cam1" in alert["subject"] for alert in site.items("alerts")), 180)
        site.send("POST", f"alerts/{site.items('alerts')[0]['id']}/acknowledge")
        return login | {"topic": topic}

    def _scare_a_wild_bird(self):
        site = self._site

        def look(boxes):
            detections = {"time": datetime.now(UTC).isoformat(), "boxes": boxes, "model": "toy"}
            site.publish([("trapnest/v1/north/zone/gate/detections", detections)])
            time.sleep(1)
            return site.items("sightings")

        eventually(lambda: look([{"label": "bird", "score": 0.9, "box": BIRD}]), 120)
        eventually(lambda: look([])[0]["end"], 180)

    def _teach(self):
        site = self._site
        site.send("POST", "teach/frames", source="pictures")
        _waiting, *to_check = site.items("teach/frames")
        for frame in to_check:
            boxes = [{"label": "bird", "box": BIRD}, {"label": "egg", "box": EGG}]
            site.send("PUT", f"teach/frames/{frame['id']}", boxes=boxes)
        site.command("model", "import", write_yolo_set(site.folder / "labelled", {"val/a": (BIRD, EGG)}))
        for name in ("first", "second"):
            site.command("model", "use", write_model(site.folder / f"{name}.onnx"), "--force")
        site.send("POST", "teach/trainings", minutes=10)
        site.send("DELETE", f"teach/trainings/{site.get('teach')['trainings'][0]['id']}")
        report = eventually(lambda: site.get("teach")["barns"]["north"], 60)
        site.send("POST", "teach/orders", action="compare", model=report["shipped"])
        eventually(lambda: site.get("teach")["barns"]["north"]["outcome"], 120)

    def _let_a_goose_sit(self):
        """Her visit has a fixed date in the past, so that its second half is never in a test machine's future."""
        site = self._site
        messages = visit_messages("south", DAWN, [CLEO])
        half = len(messages) // 2
        site.publish(messages[:half])
        (visit,) = eventually(lambda: [visit for visit in site.items("visits?barn=south") if visit["tag"]], 60)
        return {"id": visit["id"], "tag": CLEO, "first_half": messages[:half], "second_half": messages[half:]}

    def _leave_work_waiting(self):
        """Freezes the services one by one, each with work on its way to it."""
        site = self._site
        eventually(lambda: {delivery["state"] for delivery in site.items("deliveries")} == {"delivered"}, 120)
        self._receiver.status = 503
        site.send("POST", "collections", barn="north", nest=None, eggs=[{"cracked": True}])
        eventually(lambda: any(delivery["state"] == "retrying" for delivery in site.items("deliveries")), 60)
        site.freeze("connector")
        site.freeze("counter")
        site.send("POST", f"visits/{self._visit_at(7)}/corrections", tag=CLEO, eggs=0)
        eventually(lambda: site.count("counter_post WHERE sent IS NOT NULL"), 60)
        site.freeze("api")
        site.thaw("counter")
        eventually(lambda: site.count("retrace") and site.count("unnumbered_changes"), 60)
        site.freeze("recorder")
        site.publish(visit_messages("west", DAWN, [BEA]))
        eventually(lambda: site.unconfirmed_visits_with_eggs("west"), 60)
