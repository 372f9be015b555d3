"""`trapnest record` saves the bus to a file for `replay`."""

import math
import secrets
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import IO

import orjson

from trapnest import topics
from trapnest.bus import Bus
from trapnest.errors import InputError
from trapnest.recording import open_recording
from trapnest_host.interrupts import until_interrupted
from trapnest_host.running import add_data_argument, settings_of

FLUSH_EVERY_S = 5  # trades what a power cut loses against the size of a compressed file


def add_arguments(parser: ArgumentParser) -> None:
    add_data_argument(parser, required=False)
    parser.add_argument("--mqtt", metavar="URL", help="a broker to listen to, in place of --data")
    parser.add_argument("--out", type=Path, required=True, help="a new file: .jsonl, or .gz, .xz or .bz2 to compress")
    parser.add_argument("--barn", default="+", help="only this barn (default: all)")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long (default: at Ctrl-C)")
    parser.add_argument("--all", action="store_true", help="every message, pictures too, and not only what replay uses")


def run(args: Namespace) -> None:
    _check_options(args)
    url = args.mqtt or settings_of(args.data)["MQTT_URL"]
    filters = [f"{topics.ROOT}/{args.barn}/#"] if args.all else _filters_for_replay(args.barn)
    recorder = _BusRecorder()
    name = f"record-{secrets.token_hex(4)}"
    with until_interrupted(), Bus(url, name, filters, announce=False) as bus, open_recording(args.out) as file:
        print(f"Recording to {args.out}. Ctrl-C ends it.", flush=True)
        recorder.record(bus, file, duration_s=60 * args.minutes)
    summary = f"Saved {recorder.saved:,} messages in {args.out}"
    if recorder.skipped:
        summary += f", leaving out {recorder.skipped:,} that were not JSON"
    print(summary)


def _check_options(args: Namespace) -> None:
    if not (args.mqtt or args.data):
        raise InputError("Give --data, the folder that `trapnest up` uses, or --mqtt, a broker's address")
    if args.out.exists():
        raise InputError(f"{args.out} is there already, and a recording cannot be made again. Choose another name")
    if "/" in args.barn or "#" in args.barn or not args.barn:
        raise InputError(f"{args.barn!r} is no barn's id")


def _filters_for_replay(barn: str) -> list[str]:
    """Returns what the counter subscribes to, less the site, which `replay` takes from a file, and receipts."""
    counter_channels = [channel for channel in topics.CHANNELS if "counter" in channel.receivers]
    return [channel.filter(barn) for channel in counter_channels if channel not in (topics.CONFIG, topics.RECEIPT)]


class _BusRecorder:
    """Copies messages to a file. It keeps its counts, which are wanted after Ctrl-C has ended the copying."""

    def __init__(self) -> None:
        self.saved = 0
        self.skipped = 0

    def record(self, bus: Bus, file: IO[bytes], duration_s: float) -> None:
        flushed_s = time.monotonic()
        end_s = flushed_s + duration_s
        while (left_s := end_s - time.monotonic()) > 0:
            messages = bus.receive_raw(min(left_s, 1))
            lines = [line for message in messages if (line := _json_line(message.topic, message.payload))]
            self.saved += len(lines)
            self.skipped += len(messages) - len(lines)
            file.write(b"".join(lines))
            if time.monotonic() - flushed_s >= FLUSH_EVERY_S:
                flushed_s = time.monotonic()
                file.flush()


def _json_line(topic: str, payload: bytes | bytearray) -> bytes | None:
    """Returns a message's line, or None if it is not JSON.

    Any JSON is kept, even a malformed message, so that `replay` sets aside what the live counter did.
    """
    try:
        return orjson.dumps({"topic": topic, "payload": orjson.loads(payload)}) + b"\n"
    except (ValueError, TypeError):
        return None
