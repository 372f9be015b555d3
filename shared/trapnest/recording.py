"""A recording of the bus: JSON Lines of `{"topic": ..., "payload": ...}`, plain or compressed."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import orjson

from trapnest import topics
from trapnest.deduplication import Deduplicator
from trapnest.errors import InputError
from trapnest.messages import MAX_MESSAGE_BYTES
from trapnest.topics import Event, MalformedMessage

_OPENERS: dict[str, Callable[..., Any]] = {".xz": lzma.open, ".gz": gzip.open, ".bz2": bz2.open}
_BLOCK_BYTES = 1 << 18
_MAX_LINE_BYTES = 2 * MAX_MESSAGE_BYTES


class Recording:
    """Iterates over a file's events. As on the bus, a malformed line is set aside, and a repeat counts once."""

    def __init__(self, path: Path, on_progress: Callable[[int], object] = lambda _: None) -> None:
        """`on_progress` is given the number of the file's bytes that have been read."""
        self.path = path
        self.lines = 0
        self.rejected = 0
        self.first_fault = ""
        self.damage = ""
        """Why the file could not be read to its end, as when the power failed while it was being written."""
        self._on_progress = on_progress

    def __iter__(self) -> Iterator[Event]:
        accepted, repeats = False, Deduplicator()
        for lines in self._blocks():
            for number, line in enumerate(lines, self.lines + 1):
                try:
                    entry = orjson.loads(line)
                    event = topics.decode(entry["topic"], entry["payload"])
                except (ValueError, KeyError, TypeError) as fault:
                    if line.strip():
                        self._set_aside(number, fault)
                else:
                    accepted = True
                    if "time" not in entry["payload"] or repeats.is_new(hash(line)):
                        yield event
            self.lines += len(lines)
        if not accepted:
            raise InputError(
                f"{self.path} holds no messages ({self.first_fault or self.damage or 'it is empty'}). A recording is "
                'UTF-8 JSON Lines of {"topic": ..., "payload": ...}; a compressed one ends in .xz, .gz or .bz2'
            )

    def _blocks(self) -> Iterator[list[bytes]]:
        with self.path.open("rb") as raw:
            opener = _OPENERS.get(self.path.suffix.lower())
            file = opener(raw) if opener else raw
            rest = b""
            while block := self._read(file):
                *lines, rest = (rest + block).removeprefix(codecs.BOM_UTF8).split(b"\n")
                if len(rest) > _MAX_LINE_BYTES:
                    raise InputError(
                        f"{self.path}, line {self.lines + len(lines) + 1}: longer than {_MAX_LINE_BYTES >> 20} MB. "
                        "A recording has one message on each line"
                    )
                yield lines
                self._on_progress(raw.tell() if raw.seekable() else 0)
            yield [rest] if rest else []

    def _read(self, file: Any) -> bytes:
        try:
            return bytes(file.read1(_BLOCK_BYTES))
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            self.damage = f"cut short or damaged after line {self.lines}: {error}"
            return b""

    def _set_aside(self, number: int, fault: Exception) -> None:
        self.rejected += 1
        reason = fault if isinstance(fault, MalformedMessage) else "not a JSON object with a topic and a payload"
        self.first_fault = self.first_fault or f"line {number}: {reason}"


def open_recording(path: Path) -> IO[bytes]:
    """For writing."""
    file: IO[bytes] = _OPENERS.get(path.suffix.lower(), open)(path, "wb")
    return file


def write_recording(path: Path, events: Iterable[Event]) -> None:
    with open_recording(path) as file:
        for event in events:
            file.write(b'{"topic":%b,"payload":%b}\n' % (orjson.dumps(event.topic), event.payload))
