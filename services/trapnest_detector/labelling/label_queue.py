"""Where frames wait to be labelled: one SQLite file, which every worker and the command line may use at once."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import cv2
from pydantic import TypeAdapter

from trapnest.errors import InputError
from trapnest.messages import Box, Visit
from trapnest_detector.labelling.worth import Reason, alike, sketch
from trapnest_detector.nest_detection import CropResult

VERSION = 1
# A crop is about 25 kB as JPEG, so the file stays near 200 MB at most.
MAX_WAITING = 1000
MAX_RECENT = 7000  # looks held in case their visit is corrected
MAX_RECENT_PER_NEST = 200  # about a week of visits; a flickering nest cannot push out the others
MAX_VISITS = 50_000
MAX_CHECKED = 20_000  # remembered by their sketch alone, so that their like is not asked for again
_JPEG_QUALITY = 90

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


class KeptFrame(NamedTuple):
    id: str
    barn: str
    nest: str
    time: datetime
    reason: str
    model: str
    boxes: list[Box]
    jpeg: bytes


@contextmanager
def open_label_queue(data: Path, wait_s: float = 10) -> Iterator["LabelQueue"]:
    """One transaction. `data` is the detector's own folder."""
    path = data / "frames.sqlite"
    data.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, wait_s)) as database, database:
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise InputError(f"{path} was written by a later release. Upgrade Trapnest")
            if version == 0:
                database.executescript(_SCHEMA)
            database.execute("BEGIN IMMEDIATE")
            yield LabelQueue(database)
    except sqlite3.Error as error:
        cure = "If it is damaged, remove it: only frames that wait for labels are lost"
        raise InputError(f"Cannot use {path}: {error}. {cure}") from None


class LabelQueue:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute

    def offer(self, barn: str, finding: CropResult, reason: Reason) -> None:
        """Keep a frame for labelling, unless one like it has been kept."""
        drawn = sketch(finding.crop.image)
        if self._is_new(barn, finding.crop.nest, drawn):
            self._promote(self._insert(barn, finding, drawn), reason)

    def hold(self, barn: str, finding: CropResult) -> None:
        """Keep a look for a while, since a correction comes hours after its pixels have expired."""
        self._insert(barn, finding, sketch(finding.crop.image))
        self._trim(MAX_RECENT_PER_NEST, "state = 'recent' AND barn = ? AND nest = ?", barn, finding.crop.nest)
        self._trim(MAX_RECENT, "state = 'recent'")

    def note(self, visit: Visit) -> None:
        row = visit.id, visit.barn, visit.nest, visit.start.timestamp(), visit.end and visit.end.timestamp()
        newest = self._run("INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", row).lastrowid or 0
        self._run("DELETE FROM visits WHERE rowid <= ?", [newest - MAX_VISITS])

    def corrected(self, visit_id: str) -> None:
        """The looks before, during and after a visit that a person put right are worth labelling."""
        if not (
            visit := self._run("SELECT barn, nest, start_s, end_s FROM visits WHERE id = ?", [visit_id]).fetchone()
        ):
            return
        barn, nest, start_s, end_s = visit
        moments = [("time_s < ? ORDER BY time_s DESC", start_s), ("time_s >= ? ORDER BY time_s", start_s)]
        for moment, time_s in [*moments, ("time_s >= ? ORDER BY time_s", end_s)]:
            query = f"SELECT id, state, sketch FROM frames WHERE barn = ? AND nest = ? AND {moment} LIMIT 1"
            for frame_id, state, drawn in self._run(query, [barn, nest, time_s]).fetchall():
                if state == "waiting" or self._is_new(barn, nest, drawn):
                    self._promote(frame_id, "corrected visit")

    def waiting(self) -> dict[str, int]:
        """How many frames wait, by reason."""
        return dict(self._run("SELECT reason, count(*) FROM frames WHERE state = 'waiting' GROUP BY reason"))

    def hand_out(self, limit: int) -> list[KeptFrame]:
        """Those not yet exported first, taking turns among nests and reasons. They wait on until they are checked."""
        rows = self._run(
            """SELECT id, barn, nest, time_s, reason, model, boxes, jpeg FROM frames WHERE state = 'waiting'
            ORDER BY exports, row_number() OVER (PARTITION BY exports, barn, nest, reason ORDER BY time_s DESC),
                reason = 'doubtful score', time_s DESC LIMIT ?""",
            [limit],
        ).fetchall()
        for row in rows:
            self._run("UPDATE frames SET exports = exports + 1 WHERE id = ?", row[:1])
        return [
            KeptFrame(frame_id, barn, nest, datetime.fromtimestamp(time_s, UTC), why, model, _BOXES.validate_json(b), j)
            for frame_id, barn, nest, time_s, why, model, b, j in rows
        ]

    def checked(self, frame_ids: Iterable[str]) -> None:
        for frame_id in frame_ids:
            self._run("UPDATE frames SET state = 'checked', jpeg = NULL WHERE id = ?", [frame_id])
        self._trim(MAX_CHECKED, "state = 'checked'")

    def _is_new(self, barn: str, nest: str, drawn: bytes) -> bool:
        query = "SELECT sketch FROM frames WHERE state IN ('waiting', 'checked') AND barn = ? AND nest = ?"
        return not any(alike(drawn, other) for (other,) in self._run(query, [barn, nest]))

    def _insert(self, barn: str, finding: CropResult, drawn: bytes) -> str:
        nest, time_s = finding.crop.nest, finding.time.timestamp()
        frame_id = hashlib.sha256(f"{barn}/{nest}/{time_s}".encode()).hexdigest()[:12]
        jpeg = cv2.imencode(".jpg", finding.crop.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        self._run(
            """INSERT OR IGNORE INTO frames (id, barn, nest, time_s, state, model, sketch, boxes, jpeg)
            VALUES (?, ?, ?, ?, 'recent', ?, ?, ?, ?)""",
            [frame_id, barn, nest, time_s, finding.model, drawn, _BOXES.dump_json(finding.in_crop), jpeg],
        )
        return frame_id

    def _promote(self, frame_id: str, reason: Reason) -> None:
        self._run("UPDATE frames SET state = 'waiting', reason = ? WHERE id = ? AND jpeg NOT NULL", [reason, frame_id])
        if self._run("SELECT count(*) FROM frames WHERE state = 'waiting'").fetchone()[0] > MAX_WAITING:
            # The oldest of the commonest kind goes, which keeps the rest varied.
            self._run(
                """DELETE FROM frames WHERE rowid = (SELECT min(rowid) FROM frames WHERE state = 'waiting'
                GROUP BY barn, nest, reason
                ORDER BY count(*) DESC, reason = 'doubtful score' DESC, min(rowid) LIMIT 1)"""
            )

    def _trim(self, keep: int, condition: str, *values: str) -> None:
        oldest = f"SELECT rowid FROM frames WHERE {condition} ORDER BY rowid DESC LIMIT -1 OFFSET {keep}"
        self._run(f"DELETE FROM frames WHERE rowid IN ({oldest})", values)
