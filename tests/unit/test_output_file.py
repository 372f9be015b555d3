"""The files that commands write, at targets that the user has linked, shared or protected."""

import os
from datetime import UTC

import pytest

from trapnest_cli.output_file import open_output
from trapnest_cli.visit_output import write_visits


def write_new(path):
    with open_output(path) as file:
        file.write(b"new")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "traits.csv"
    path.write_text("old")
    return path


def test_ctrl_c_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), open_output(old) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_permissions(old, mode):
    old.chmod(mode)
    write_new(old)
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", mode)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through(old, link):
    link(old, old.with_name("visits.csv"))
    write_visits(old.with_name("visits.csv"), [], UTC)
    assert old.read_text().startswith("id,revision,")


def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_new(tmp_path / "pipe")
        assert reader.read() == b"new"


@pytest.mark.parametrize("protected", ["traits.csv", "."])
def test_a_read_only_file_or_folder_is_not_replaced_but_left_to_the_system_to_refuse(old, protected, monkeypatch):
    inode = old.stat().st_ino
    monkeypatch.setattr(os, "access", lambda path, _: path != old.parent / protected)  # root may write anywhere
    write_new(old)
    assert old.stat().st_ino == inode


def test_a_folder_in_the_way_is_refused_by_its_own_name(tmp_path):
    with pytest.raises(IsADirectoryError) as refusal:
        write_new(tmp_path)
    assert refusal.value.filename == str(tmp_path)
