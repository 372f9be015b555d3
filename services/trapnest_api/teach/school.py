"""Sends jobs to the trainer and orders to the barns. Each is stored first, and repeated after any break."""

import secrets
import threading
import time
from typing import Literal, cast

from psycopg.types.json import Jsonb

from trapnest import topics
from trapnest.control import (
    CHUNK_BYTES,
    Chunk,
    ChunkRequest,
    FileRef,
    ModelOrder,
    ModelReport,
    TrainingJob,
    TrainingProgress,
)
from trapnest.file_transfer import Download, file_ref_of
from trapnest.messages import ServiceStatus
from trapnest.topics import Event, FileTransfer
from trapnest_api.context import AppContext
from trapnest_api.database import Connection, Query
from trapnest_api.refusals import Refusal
from trapnest_api.teach.frames import zipped_set

Action = Literal["compare", "switch", "force"]

TEND_EVERY_S = 1
KEPT_TRAININGS = 20  # each holds a model of about 8 MB
UNFINISHED = "state IN ('waiting', 'training')"
# As the detector names a model: its file's stem, and the start of its hash.
MODEL_NAME = "'taught-' || to_char(started AT TIME ZONE 'UTC', 'YYYYMMDD') || '-' || left(model_sha256, 8)"

_LAST_ORDER = "SELECT message FROM model_orders ORDER BY time DESC LIMIT 1"
_TIDY = f"""
    DELETE FROM trainings WHERE id NOT IN (SELECT id FROM trainings ORDER BY started DESC LIMIT {KEPT_TRAININGS});
    DELETE FROM parcels WHERE
        NOT EXISTS (SELECT FROM trainings WHERE model_sha256 = sha256 OR (frames_sha256 = sha256 AND {UNFINISHED}))
        AND NOT EXISTS (SELECT FROM ({_LAST_ORDER}) AS last WHERE position(sha256 IN message::text) > 0)"""


class School:
    def __init__(self, office: AppContext) -> None:
        self._office, self._database = office, office.database
        self._lock = threading.RLock()
        self._trainers: set[str] = set()
        self._fetch: tuple[str, Download] | None = None
        self._told: object = None
        self.reports: dict[str, ModelReport] = {}

    @property
    def has_trainer(self) -> bool:
        return self._office.trainer_on_demand or bool(self._trainers)

    def last_order(self) -> ModelOrder | None:
        row = self._database.one(Query(_LAST_ORDER, {}))
        return ModelOrder(**row["message"]) if row else None

    def train(self, minutes: float, by: str) -> None:
        with self._lock:
            content, frames = zipped_set(self._database)
            with self._database.transaction() as connection:
                if connection.execute(f"SELECT FROM trainings WHERE {UNFINISHED}").rowcount:
                    raise Refusal(409, "training_now", "A model is being trained. Wait for it, or stop it")
                connection.execute(
                    "INSERT INTO trainings (id, author, minutes, frames, frames_sha256) VALUES (%s, %s, %s, %s, %s)",
                    [secrets.token_hex(6), by, minutes, frames, _store(connection, content).sha256],
                )
            self._tell()

    def stop(self, training: str) -> None:
        with self._lock:
            self._advance(training, "stopped")
            self._tell()

    def order(self, action: Action, model: str, by: str) -> None:
        with self._lock:
            taught = f"SELECT model_sha256 FROM trainings WHERE {MODEL_NAME} = %(name)s"
            row = self._database.one(Query(taught, {"name": model}))
            if not row and not any(model in (r.in_use, r.shipped, *r.earlier) for r in self.reports.copy().values()):
                raise Refusal(404, "no_model", f"There is no model {model}")
            content, frames = zipped_set(self._database)
            if not frames and action != "force":
                raise Refusal(409, "nothing_checked", "Check some frames first: models are compared on those")
            with self._database.transaction() as connection:
                order = ModelOrder(
                    id=secrets.token_hex(6),
                    action=action,
                    model=model,
                    file=_stored(connection, row["model_sha256"]) if row else None,
                    frames=_store(connection, content) if frames else None,
                )
                connection.execute(
                    "INSERT INTO model_orders (author, message) VALUES (%s, %s)", [by, Jsonb(order.model_dump())]
                )
            self._tell()

    def tend(self) -> None:
        with self._lock:
            if self._told != self._audience():
                self._tell()
            if self._fetch:
                self._fetch_model(*self._fetch)

    def hear_status(self, event: Event) -> None:
        if event.device.partition("-")[0] == "trainer":
            (self._trainers.add if cast(ServiceStatus, event.message).online else self._trainers.discard)(event.device)

    def hear_report(self, event: Event) -> None:
        self.reports[event.barn] = cast(ModelReport, event.message)

    def hear_progress(self, event: Event) -> None:
        progress = cast(TrainingProgress, event.message)
        with self._lock:
            state = "training" if progress.model else progress.state  # it is done once the model is here
            if self._advance(progress.job, state, progress.detail):
                if progress.model:
                    self._fetch = progress.job, Download(topics.FROM_TRAINER, "", progress.model)
                elif state == "failed":
                    self._tell()

    def hear_piece(self, event: Event) -> None:
        with self._lock:
            if self._fetch:
                self._fetch[1].take(cast(Chunk, event.message))
                self._fetch_model(*self._fetch)

    def send_piece(self, ferry: FileTransfer, event: Event) -> None:
        wanted = cast(ChunkRequest, event.message)
        query = (
            f"SELECT substr(content, %(offset)s + 1, {CHUNK_BYTES}) AS content FROM parcels WHERE sha256 = %(sha256)s"
        )
        if (row := self._database.one(Query(query, vars(wanted)))) and row["content"]:
            self._office.publish([Event(ferry.chunks, event.barn, "", Chunk(**vars(wanted), **row))])

    def _fetch_model(self, training: str, fetch: Download) -> None:
        self._office.publish(fetch.requests(time.monotonic()))
        if fetch.content:
            done = f"UPDATE trainings SET state = 'done', model_sha256 = %s WHERE id = %s AND {UNFINISHED} RETURNING "
            with self._database.transaction() as connection:
                values = _store(connection, fetch.content).sha256, training
                row = connection.execute(f"{done}{MODEL_NAME} AS model, author", values).fetchone()
            self._fetch = None
            if row and not self._switch_is_under_way():
                self.order("compare", row["model"], row["author"])
            self._tell()

    def _switch_is_under_way(self) -> bool:
        """A new order would take its place, and leave the barns on different models."""
        if not (order := self.last_order()) or order.action == "compare":
            return False
        outcomes = (self.reports[barn.id].outcome for barn in self._office.site.barns if barn.id in self.reports)
        return any(not outcome or outcome.order != order.id for outcome in outcomes)

    def _advance(self, training: str, state: str, detail: str = "") -> bool:
        query = f"""
            UPDATE trainings SET state = %(state)s, detail = %(detail)s, began = coalesce(began, now())
            WHERE id = %(id)s AND {UNFINISHED} RETURNING id"""
        return bool(self._database.rows(Query(query, {"id": training, "state": state, "detail": detail})))

    def _audience(self) -> object:
        return self._office.bus and self._office.bus.connections, [barn.id for barn in self._office.site.barns]

    def _tell(self) -> None:
        audience, job = self._audience(), TrainingJob(id="none", frames=None)
        with self._database.transaction() as connection:
            connection.execute(_TIDY)
            if row := connection.execute(f"SELECT * FROM trainings WHERE {UNFINISHED}").fetchone():
                job = TrainingJob(
                    id=row["id"], frames=_stored(connection, row["frames_sha256"]), minutes=row["minutes"]
                )
        if not job.frames:
            self._fetch = None
        self._office.publish([Event(topics.JOB, "", "", job)])
        if order := self.last_order():
            self._office.publish(Event(topics.MODEL_ORDER, barn.id, "", order) for barn in self._office.site.barns)
        self._told = audience


def _store(connection: Connection, content: bytes) -> FileRef:
    parcel = file_ref_of(content)
    connection.execute("INSERT INTO parcels VALUES (%s, %b) ON CONFLICT DO NOTHING", [parcel.sha256, content])
    return parcel


def _stored(connection: Connection, sha256: str) -> FileRef:
    (row,) = connection.execute("SELECT sha256, octet_length(content) AS size FROM parcels WHERE sha256 = %s", [sha256])
    return FileRef(**row)
