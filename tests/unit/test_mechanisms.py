"""The mechanisms that every service shares: atomic files, file transfer, settings and metrics."""

import os
import socket
import subprocess
import sys
import traceback
from datetime import UTC

import httpx
import pytest

from trapnest import store, topics
from trapnest.atomic_file import PRIVATE, atomic_write
from trapnest.bus import Bus
from trapnest.control import CHUNK_BYTES
from trapnest.errors import InputError, TrapnestError
from trapnest.file_transfer import LONGEST_RETRY_S, Download, file_ref_of, read_range, serve_chunk
from trapnest.metrics import serve_metrics
from trapnest.service import connect_redis
from trapnest.settings import RecorderSettings
from trapnest_cli.visit_output import write_visits
from trapnest_host.ports import free_port


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "site.yaml"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic_write(path) as file:
        file.write(b"half of the n")
        raise OSError("The disk is full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_secret_is_private_from_its_first_byte_and_a_killed_writer_s_leftover_goes(tmp_path):
    leftover = tmp_path / ".logins[1].json.0a1b2c3d.part"
    leftover.touch()
    os.utime(leftover, (0, 0))
    with atomic_write(tmp_path / "logins[1].json", PRIVATE) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == PRIVATE
    assert [each.name for each in tmp_path.iterdir()] == ["logins[1].json"]


def test_a_table_of_visits_is_written_through_a_link_and_into_a_pipe(tmp_path):
    link = tmp_path / "latest.csv"
    link.symlink_to("march.csv")
    write_visits(link, [], UTC)
    assert link.is_symlink()

    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_visits(pipe, [], UTC)
        assert reader.read() == (tmp_path / "march.csv").read_bytes()


def test_a_file_arrives_whole_though_every_other_answer_is_lost(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(os.urandom(2 * CHUNK_BYTES + 7))
    download = Download(topics.TO_BARN, "north", file_ref_of(path.read_bytes()))
    for turn in range(6):
        (request,) = download.requests(turn * LONGEST_RETRY_S)
        (answer,) = serve_chunk(topics.TO_BARN, request, lambda _, offset, length: read_range(path, offset, length))
        if turn % 2:
            download.take(answer.message)
    assert download.content == path.read_bytes()


@pytest.fixture
def environment(monkeypatch):
    monkeypatch.setenv("TRAPNEST_MQTT_URL", "mqtt://broker")
    monkeypatch.setenv("TRAPNEST_POSTGRES_URL", "postgresql://user:secret@database")
    return monkeypatch


def test_an_empty_setting_is_unset_and_barns_are_parted_by_commas_or_spaces(environment):
    environment.setenv("TRAPNEST_PICTURE_DAYS", "")
    environment.setenv("TRAPNEST_BARNS", "north, 010 south")
    settings = RecorderSettings.from_environment("recorder")
    assert (settings.picture_days, settings.barns) == (30, ["north", "010", "south"])
    assert "secret" not in repr(settings)


@pytest.mark.parametrize(("name", "value"), [("PICTURE_MB", "2 GB"), ("PICTURE_DAYS", "nan"), ("POSTGRES_URL", "")])
def test_a_setting_that_is_wrong_or_missing_is_named(environment, name, value):
    environment.setenv(f"TRAPNEST_{name}", value)
    with pytest.raises(InputError, match=f"TRAPNEST_{name}"):
        RecorderSettings.from_environment("recorder")


def open_bus(url):
    return Bus(url, "counter")


@pytest.mark.parametrize(
    ("connect", "url"),
    [
        (open_bus, "mqtt://user:secret/1@127.0.0.1:1883"),
        (open_bus, "mqtt://user:secret[@127.0.0.1:1883"),
        (connect_redis, "redis://:secret/1@127.0.0.1:6379"),
        (connect_redis, "127.0.0.1:6379"),
        (store.connect, "postgresql://user:secret%@127.0.0.1/trapnest"),
    ],
)
def test_a_server_s_malformed_address_is_explained_without_its_password(connect, url):
    with pytest.raises(TrapnestError, match=r"Write \w+://") as raised:
        connect(url)
    assert "secret" not in "".join(traceback.format_exception(raised.value))


def test_an_unknown_level_of_log_is_named_and_stops_nothing():
    program = "from trapnest.logs import start_logging; start_logging('counter')"
    environment = os.environ | {"TRAPNEST_LOG": "loud"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert "TRAPNEST_LOG is 'loud'" in done.stderr


def test_metrics_are_served_without_waiting_for_dns(monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda _: pytest.fail("It looked up its own name"))
    address = f"127.0.0.1:{free_port()}"
    serve_metrics(address)
    assert "trapnest_healthy" in httpx.get(f"http://{address}/metrics", trust_env=False).text
