"""The mechanisms that every service shares: atomic files, file transfer and settings."""

import os

import pytest

from trapnest import topics
from trapnest.atomic_file import PRIVATE, atomic_write
from trapnest.control import CHUNK_BYTES
from trapnest.errors import InputError
from trapnest.file_transfer import LONGEST_RETRY_S, Download, file_ref_of, read_range, serve_chunk
from trapnest.settings import RecorderSettings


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
