"""The SQL of frames, trainings and model orders. The table `parcels` holds their files, by hash."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from psycopg.types.json import Jsonb

from trapnest.coded_text import CodedText
from trapnest.control import FileRef, ModelOrder, TrainingJob
from trapnest.file_transfer import file_ref_of
from trapnest_api.database import Connection, Database, Query, Row, coded_column
from trapnest_api.teach.schemas import FrameAnnotation, FrameCounts, FrameRow, FrameState, TrainingRow, TrainingState

MAX_WAITING_FRAMES = 1000
MAX_DATASET_FRAMES = 4000  # the newest; about 100 MB
HOLD_BACK_ONE_IN = 4
RECENT_PICTURES = 5000  # how far back frames are taken from nests' pictures
KEPT_TRAININGS = 20  # each holds a model of about 8 MB

_IS_UNFINISHED = "state IN ('waiting', 'training')"
# As the detector names a model: its file's stem, and the start of its hash.
_MODEL_NAME = "'taught-' || to_char(started AT TIME ZONE 'UTC', 'YYYYMMDD') || '-' || left(model_sha256, 8)"
_LATEST_ORDER = "SELECT message FROM model_orders ORDER BY time DESC LIMIT 1"


class NewFrame(NamedTuple):
    """A frame that is to wait for a person's labels."""

    id: str
    barn: str
    nest: str
    time: datetime
    reason: str
    boxes: list[FrameAnnotation]
    jpeg: bytes


def insert_frame(connection: Connection, frame: NewFrame) -> None:
    """Stores a frame, unless it is known already or too many are waiting."""
    sql = f"""
        INSERT INTO frames (id, barn, nest, time, reason, boxes, jpeg)
        SELECT %(id)s, %(barn)s, %(nest)s, %(time)s, %(reason)s, %(boxes)s, %(jpeg)s
        WHERE (SELECT count(*) FROM frames WHERE state = 'waiting') < {MAX_WAITING_FRAMES} ON CONFLICT DO NOTHING"""
    connection.execute(sql, frame._asdict() | {"boxes": _as_json(frame.boxes)})


def pictures_to_label(connection: Connection, limit: int) -> list[Row]:
    """Returns recent pictures that are not yet frames, taking each nest in turn, with and without a bird."""
    sql = f"""
        SELECT barn, nest, time, region, boxes, jpeg FROM pictures WHERE id IN (
            SELECT id FROM (SELECT id, barn, nest, time, clear FROM pictures ORDER BY id DESC LIMIT {RECENT_PICTURES}) p
            WHERE (barn, nest, time) NOT IN (SELECT barn, nest, time FROM frames)
            ORDER BY row_number() OVER (PARTITION BY barn, nest, clear ORDER BY time DESC), time DESC LIMIT %s)"""
    return connection.execute(sql, [limit]).fetchall()


def frames(database: Database, state: FrameState, limit: int) -> list[Row]:
    sql = f"""
        SELECT {", ".join(FrameRow.model_fields)} FROM frames WHERE state = %(state)s
        ORDER BY checked DESC, time DESC, id LIMIT %(limit)s"""
    return database.rows(Query(sql, {"state": state, "limit": limit}))


def frame_counts(database: Database) -> FrameCounts:
    sql = """
        SELECT count(*) FILTER (WHERE state = 'waiting') AS waiting,
            count(*) FILTER (WHERE state = 'checked') AS checked,
            count(*) FILTER (WHERE state = 'checked' AND held_back) AS held_back,
            count(*) FILTER (WHERE state = 'checked' AND NOT held_back AND boxes <> '[]') AS to_learn_from
        FROM frames"""
    (row,) = database.rows(Query(sql, {}))
    return FrameCounts(**row)


def frame_jpeg(database: Database, frame_id: str) -> bytes | None:
    row = database.one(Query("SELECT jpeg FROM frames WHERE id = %(id)s", {"id": frame_id}))
    return row["jpeg"] if row else None


def check_frame(database: Database, frame_id: str, boxes: list[FrameAnnotation], author: str) -> bool:
    """Stores a person's labels, and assigns the frame to training or validation. Returns whether the frame exists.

    One nest's frames from one hour are much alike, so they all go to the same side. The first of an hour is held back
    if the held-back frames would then still be no more than one in `HOLD_BACK_ONE_IN`.
    """
    sql = f"""
        UPDATE frames AS this SET state = 'checked', boxes = %(boxes)s, checked_by = %(author)s, checked = now(),
            held_back = coalesce(
                (SELECT bool_or(held_back) FROM frames WHERE (barn, nest) = (this.barn, this.nest)
                    AND date_trunc('hour', time, 'UTC') = date_trunc('hour', this.time, 'UTC')),
                (SELECT count(*) FILTER (WHERE NOT held_back)
                        >= ({HOLD_BACK_ONE_IN} - 1) * (count(*) FILTER (WHERE held_back) + 1)
                    FROM frames WHERE state = 'checked'))
        WHERE id = %(id)s"""
    return bool(database.execute(Query(sql, {"id": frame_id, "boxes": _as_json(boxes), "author": author})))


def skip_frame(database: Database, frame_id: str) -> bool:
    """Returns whether the frame exists."""
    return bool(database.execute(Query("UPDATE frames SET state = 'skipped' WHERE id = %(id)s", {"id": frame_id})))


def checked_frames(database: Database) -> Iterator[Row]:
    sql = f"""
        SELECT id, time, boxes, held_back, jpeg FROM frames WHERE state = 'checked'
        ORDER BY time DESC, id LIMIT {MAX_DATASET_FRAMES}"""
    for batch in database.batches(Query(sql, {})):
        yield from batch


def trainings(database: Database) -> list[TrainingRow]:
    rows = database.rows(Query(f"SELECT *, {_MODEL_NAME} AS model FROM trainings ORDER BY started DESC", {}))
    return [TrainingRow(**row) for row in rows]


def unfinished_job(connection: Connection) -> TrainingJob | None:
    """Returns the job of the training that is waiting or running. There is at most one."""
    row = connection.execute(f"SELECT * FROM trainings WHERE {_IS_UNFINISHED}").fetchone()
    if not row:
        return None
    return TrainingJob(id=row["id"], frames=stored_file(connection, row["frames_sha256"]), minutes=row["minutes"])


def insert_training(
    connection: Connection, training_id: str, author: str, minutes: float, frame_count: int, dataset: FileRef
) -> None:
    sql = "INSERT INTO trainings (id, author, minutes, frames, frames_sha256) VALUES (%s, %s, %s, %s, %s)"
    connection.execute(sql, [training_id, author, minutes, frame_count, dataset.sha256])


def update_training(
    database: Database, training_id: str, state: TrainingState, detail: str = "", detail_coded: CodedText | None = None
) -> bool:
    """Changes an unfinished training, and returns whether there was one with this id."""
    sql = f"""
        UPDATE trainings SET state = %(state)s, detail = %(detail)s, detail_coded = %(detail_coded)s,
            began = coalesce(began, now())
        WHERE id = %(id)s AND {_IS_UNFINISHED}"""
    parameters = {"id": training_id, "state": state, "detail": detail, "detail_coded": coded_column(detail_coded)}
    return bool(database.execute(Query(sql, parameters)))


def finish_training(database: Database, training_id: str, model_content: bytes) -> Row | None:
    """Stores a training's model. Returns its `model` name and `author`, or None if it was stopped meanwhile."""
    sql = f"""
        UPDATE trainings SET state = 'done', model_sha256 = %s WHERE id = %s AND {_IS_UNFINISHED}
        RETURNING {_MODEL_NAME} AS model, author"""
    with database.transaction() as connection:
        model_file = store_file(connection, model_content)
        return connection.execute(sql, [model_file.sha256, training_id]).fetchone()


def trained_model_hash(database: Database, model: str) -> str | None:
    """Returns the SHA-256 of the model of this name, if it was trained here."""
    row = database.one(Query(f"SELECT model_sha256 FROM trainings WHERE {_MODEL_NAME} = %(name)s", {"name": model}))
    return row["model_sha256"] if row else None


def latest_order(database: Database) -> ModelOrder | None:
    row = database.one(Query(_LATEST_ORDER, {}))
    return ModelOrder(**row["message"]) if row else None


def insert_order(connection: Connection, order: ModelOrder, author: str) -> None:
    sql = "INSERT INTO model_orders (author, message) VALUES (%s, %s)"
    connection.execute(sql, [author, Jsonb(order.model_dump())])


def store_file(connection: Connection, content: bytes) -> FileRef:
    file = file_ref_of(content)
    connection.execute("INSERT INTO parcels VALUES (%s, %b) ON CONFLICT DO NOTHING", [file.sha256, content])
    return file


def stored_file(connection: Connection, sha256: str) -> FileRef:
    (row,) = connection.execute("SELECT sha256, octet_length(content) AS size FROM parcels WHERE sha256 = %s", [sha256])
    return FileRef(**row)


def read_file_range(database: Database, sha256: str, offset: int, length: int) -> bytes | None:
    sql = "SELECT substr(content, %(offset)s + 1, %(length)s) AS content FROM parcels WHERE sha256 = %(sha256)s"
    row = database.one(Query(sql, {"sha256": sha256, "offset": offset, "length": length}))
    return row["content"] if row else None


def prune_trainings_and_files(connection: Connection) -> None:
    """Deletes the oldest trainings, and the files that neither a training nor the latest order needs."""
    connection.execute(
        f"""
        DELETE FROM trainings WHERE id NOT IN (SELECT id FROM trainings ORDER BY started DESC LIMIT {KEPT_TRAININGS});
        DELETE FROM parcels WHERE NOT EXISTS (
            SELECT FROM trainings WHERE model_sha256 = sha256 OR (frames_sha256 = sha256 AND {_IS_UNFINISHED})
        ) AND NOT EXISTS (SELECT FROM ({_LATEST_ORDER}) AS latest WHERE position(sha256 IN message::text) > 0)"""
    )


def _as_json(boxes: list[FrameAnnotation]) -> Jsonb:
    return Jsonb([box.model_dump() for box in boxes])
