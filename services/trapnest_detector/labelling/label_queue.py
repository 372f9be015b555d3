"""Where frames wait to be labelled: one SQLite file, which every worker and the command line may use at once.

A frame is `recent` while it is only held in case its visit is corrected, `waiting` while it wants labels, and `checked`
once it has them. Its `sketch` is a thumbnail, by which near-duplicates are kept out.
"""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
from pydantic import TypeAdapter

from trapnest.coded_text import coded
from trapnest.errors import InputError, coded_error
from trapnest.messages import Box, Visit
from trapnest_detector.labelling.selection import LabelReason, is_near_duplicate, thumbnail_of
from trapnest_detector.nest_detection import CropResult

VERSION = 1
# A crop is about 25 kB as JPEG, so the file stays near 200 MB at most.
MAX_WAITING = 1000
MAX_RECENT = 7000
MAX_RECENT_PER_NEST = 200  # about a week of visits; a flickering nest cannot push out the others
MAX_VISITS = 50_000  # a correction of an older visit finds no frames
MAX_CHECKED = 20_000  # remembered by their thumbnail alone, so that their like is not asked for again
LOCK_WAIT_S = 10
BRIEF_LOCK_WAIT_S = 0.5  # for a detector's main thread, which cameras are waiting for
_JPEG_QUALITY = 90  # higher than for display, since a model will be trained on these

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS frames (
    id TEXT NOT NULL UNIQUE, barn TEXT NOT NULL, nest TEXT NOT NULL, time_s REAL NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('recent', 'waiting', 'checked')), reason TEXT, exports INTEGER DEFAULT 0,
    model TEXT NOT NULL, sketch BLOB NOT NULL, boxes BLOB NOT NULL, jpeg BLOB
);
CREATE INDEX IF NOT EXISTS frames_by_nest ON frames (state, barn, nest, time_s);
CREATE TABLE IF NOT EXISTS visits (
    id TEXT NOT NULL UNIQUE, barn TEXT NOT NULL, nest TEXT NOT NULL, start_s REAL NOT NULL, end_s REAL
);
PRAGMA user_version = {VERSION};
"""
_BOXES = TypeAdapter(list[Box])


class UnlabelledFrame(NamedTuple):
    """A nest's crop that waits for labels, with the boxes that the model suggests."""

    id: str
    barn: str
    nest: str
    time: datetime
    reason: str
    model: str
    boxes: list[Box]
    jpeg: bytes


@contextmanager
def open_label_queue(data: Path, wait_s: float = LOCK_WAIT_S) -> Iterator["LabelQueue"]:
    """Yields the queue for one transaction. `data` is the detector's own folder."""
    path = data / "frames.sqlite"
    data.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, wait_s)) as database, database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise InputError(
                    coded(
                        "detector.queue_too_new", "{path} was written by a later release. Upgrade Trapnest", path=path
                    )
                )
            if version == 0:
                database.executescript(_SCHEMA)
            database.execute("BEGIN IMMEDIATE")
            yield LabelQueue(database)
    except sqlite3.Error as error:
        fault = coded(
            "detector.queue_unusable",
            "Cannot use {path}: {cause}. If it is damaged, remove it: only frames that wait for labels are lost",
            path=path,
            cause=coded_error(error),
        )
        raise InputError(fault) from None


class LabelQueue:
    """The queries on the queue's file, within one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def offer(self, barn: str, result: CropResult, reason: LabelReason) -> None:
        """Queues a frame for labelling, unless one like it has been queued."""
        thumbnail = thumbnail_of(result.crop.image)
        if self._is_novel(barn, result.crop.nest, thumbnail):
            frame_id = self._insert_recent(barn, result, thumbnail)
            self._mark_waiting(frame_id, reason)

    def hold(self, barn: str, result: CropResult) -> None:
        """Keeps a look for a while, since a correction comes hours after its pixels have expired."""
        self._insert_recent(barn, result, thumbnail_of(result.crop.image))
        self._keep_newest(MAX_RECENT_PER_NEST, "state = 'recent' AND barn = ? AND nest = ?", barn, result.crop.nest)
        self._keep_newest(MAX_RECENT, "state = 'recent'")

    def add_visit(self, visit: Visit) -> None:
        """Notes where and when a visit was, since a correction names only its id."""
        end_s = visit.end.timestamp() if visit.end else None
        row = (visit.id, visit.barn, visit.nest, visit.start.timestamp(), end_s)
        newest = self._execute("INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", row).lastrowid or 0
        self._execute("DELETE FROM visits WHERE rowid <= ?", [newest - MAX_VISITS])

    def offer_corrected_visit(self, visit_id: str) -> None:
        """Queues the looks before, during and after a visit that a person has put right."""
        visit = self._execute("SELECT barn, nest, start_s, end_s FROM visits WHERE id = ?", [visit_id]).fetchone()
        if visit is None:
            return
        barn, nest, start_s, end_s = visit
        last_before = "time_s < ? ORDER BY time_s DESC"
        first_from = "time_s >= ? ORDER BY time_s"
        for condition, time_s in ((last_before, start_s), (first_from, start_s), (first_from, end_s)):
            query = f"SELECT id, state, sketch FROM frames WHERE barn = ? AND nest = ? AND {condition} LIMIT 1"
            for frame_id, state, thumbnail in self._execute(query, [barn, nest, time_s]).fetchall():
                if state == "waiting" or self._is_novel(barn, nest, thumbnail):
                    self._mark_waiting(frame_id, "corrected visit")

    def waiting(self) -> dict[str, int]:
        """Returns how many frames wait, by reason."""
        return dict(self._execute("SELECT reason, count(*) FROM frames WHERE state = 'waiting' GROUP BY reason"))

    def export(self, limit: int) -> list[UnlabelledFrame]:
        """Returns waiting frames: the least exported first, round-robin among nests and reasons.

        They go on waiting until they are marked as checked.
        """
        rows = self._execute(
            """SELECT id, barn, nest, time_s, reason, model, boxes, jpeg FROM frames WHERE state = 'waiting'
            ORDER BY exports, row_number() OVER (PARTITION BY exports, barn, nest, reason ORDER BY time_s DESC),
                reason = 'doubtful score', time_s DESC LIMIT ?""",
            [limit],
        ).fetchall()
        frames = []
        for frame_id, barn, nest, time_s, reason, model, boxes, jpeg in rows:
            self._execute("UPDATE frames SET exports = exports + 1 WHERE id = ?", [frame_id])
            time = datetime.fromtimestamp(time_s, UTC)
            frames.append(UnlabelledFrame(frame_id, barn, nest, time, reason, model, _BOXES.validate_json(boxes), jpeg))
        return frames

    def mark_checked(self, frame_ids: Iterable[str]) -> None:
        for frame_id in frame_ids:
            self._execute("UPDATE frames SET state = 'checked', jpeg = NULL WHERE id = ?", [frame_id])
        self._keep_newest(MAX_CHECKED, "state = 'checked'")

    def _is_novel(self, barn: str, nest: str, thumbnail: bytes) -> bool:
        query = "SELECT sketch FROM frames WHERE state IN ('waiting', 'checked') AND barn = ? AND nest = ?"
        return not any(is_near_duplicate(thumbnail, other) for (other,) in self._execute(query, [barn, nest]))

    def _insert_recent(self, barn: str, result: CropResult, thumbnail: bytes) -> str:
        """Inserts a frame unless it is there, and returns its id."""
        nest = result.crop.nest
        time_s = result.time.timestamp()
        frame_id = hashlib.sha256(f"{barn}/{nest}/{time_s}".encode()).hexdigest()[:12]
        _, jpeg = cv2.imencode(".jpg", result.crop.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
        self._execute(
            """INSERT OR IGNORE INTO frames (id, barn, nest, time_s, state, model, sketch, boxes, jpeg)
            VALUES (?, ?, ?, ?, 'recent', ?, ?, ?, ?)""",
            [frame_id, barn, nest, time_s, result.model, thumbnail, _BOXES.dump_json(result.in_crop), jpeg.tobytes()],
        )
        return frame_id

    def _mark_waiting(self, frame_id: str, reason: LabelReason) -> None:
        update = "UPDATE frames SET state = 'waiting', reason = ? WHERE id = ? AND jpeg NOT NULL"
        self._execute(update, [reason, frame_id])
        (waiting,) = self._execute("SELECT count(*) FROM frames WHERE state = 'waiting'").fetchone()
        if waiting > MAX_WAITING:
            # The oldest of the commonest kind is evicted, which keeps the rest varied.
            self._execute(
                """DELETE FROM frames WHERE rowid = (SELECT min(rowid) FROM frames WHERE state = 'waiting'
                GROUP BY barn, nest, reason
                ORDER BY count(*) DESC, reason = 'doubtful score' DESC, min(rowid) LIMIT 1)"""
            )

    def _keep_newest(self, count: int, condition: str, *values: str) -> None:
        """Deletes all but the newest `count` of the frames that meet a condition."""
        older = f"SELECT rowid FROM frames WHERE {condition} ORDER BY rowid DESC LIMIT -1 OFFSET {count}"
        self._execute(f"DELETE FROM frames WHERE rowid IN ({older})", values)
