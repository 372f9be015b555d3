"""Moves files that are too large for one message.

The receiver asks for one chunk at a time, so a slow link is never flooded, and a lost chunk is only asked for again.
`Download` is the receiving side, and `serve_chunk` the sending side.
"""

import hashlib
import io
import math
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import cast

from trapnest.coded_text import coded
from trapnest.control import CHUNK_BYTES, MAX_TRANSFER_BYTES, Chunk, ChunkRequest, FileRef
from trapnest.errors import InputError, coded_error
from trapnest.topics import Event, FileTransfer

FIRST_RETRY_S = 3
LONGEST_RETRY_S = 60  # a chunk takes that long at 100 kbit/s

ChunkReader = Callable[[str, int, int], bytes | None]
"""Takes a file's SHA-256, an offset and a length. It returns those bytes, or None if it has no such file."""


def file_ref_of(content: bytes) -> FileRef:
    return FileRef(sha256=hashlib.sha256(content).hexdigest(), size=len(content))


def serve_chunk(transfer: FileTransfer, request_event: Event, read: ChunkReader) -> list[Event]:
    """Returns the answer to a `ChunkRequest`. There is none if the file is unknown or shorter than the offset."""
    request = cast(ChunkRequest, request_event.message)
    content = read(request.sha256, request.offset, CHUNK_BYTES)
    if not content:
        return []
    chunk = Chunk(sha256=request.sha256, offset=request.offset, content=content)
    return [Event(transfer.chunks, request_event.barn, "", chunk)]


def read_range(path: Path, offset: int, length: int) -> bytes | None:
    """Reads part of a file for a `ChunkReader`. It returns None if the file cannot be read."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(length)
    except OSError:
        return None


class Download:
    """Gathers one file, chunk by chunk, and asks again with exponential backoff when no answer comes."""

    def __init__(self, transfer: FileTransfer, barn: str, file: FileRef) -> None:
        self.file = file
        self.content: bytes | None = None
        """The file's bytes, once they are whole and their hash is right."""
        self._transfer = transfer
        self._barn = barn
        self._received = bytearray()
        self._next_request_s = -math.inf
        self._retry_s: float = FIRST_RETRY_S

    def requests(self, now_s: float) -> list[Event]:
        """Returns the request for the next chunk, if one is due."""
        if self.content is not None or now_s < self._next_request_s:
            return []
        self._next_request_s = now_s + self._retry_s
        self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
        request = ChunkRequest(sha256=self.file.sha256, offset=len(self._received))
        return [Event(self._transfer.requests, self._barn, "", request)]

    def take(self, chunk: Chunk) -> None:
        """Adds a chunk if it is the next one. A whole file with a wrong hash is fetched again from the start."""
        is_next = chunk.sha256 == self.file.sha256 and chunk.offset == len(self._received)
        if self.content is not None or not is_next:
            return
        self._received += chunk.content
        self._next_request_s = -math.inf
        self._retry_s = FIRST_RETRY_S
        if len(self._received) >= self.file.size:
            whole = bytes(self._received)
            self._received = bytearray()
            if file_ref_of(whole) == self.file:
                self.content = whole


def unzip(content: bytes, folder: Path) -> None:
    """Unpacks a zipped set of frames, unless it would grow past the limit of a transfer."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_TRANSFER_BYTES:
                limit_mb = MAX_TRANSFER_BYTES >> 20
                raise InputError(coded("transfer.too_large", "The frames come to more than {mb} MB", mb=limit_mb))
            archive.extractall(folder)
    except zipfile.BadZipFile as error:
        cause = coded_error(error)
        raise InputError(coded("transfer.not_a_zip", "The frames cannot be unpacked: {cause}", cause=cause)) from None
