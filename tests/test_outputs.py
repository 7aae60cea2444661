"""An output replaces the earlier one only when it is whole."""

import errno
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from augviz.output import atomic


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def fill_folder(draft):
    (draft / "inner").mkdir(parents=True)
    (draft / "inner/a").write_text("new")


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out").write_text("earlier")
    return tmp_path / "out"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failure_leaves_the_earlier_file_and_nothing_else(earlier, error):
    def fail(draft):
        draft.write_text("ha")
        raise error

    for path in (earlier, earlier.with_name("new")):
        with pytest.raises(type(error)) as raised:
            atomic.write(path, fail)
        assert getattr(raised.value, "filename", str(path)) == str(path)
    assert list(earlier.parent.iterdir()) == [earlier] and earlier.read_text() == "earlier"


def test_a_full_disk_that_shows_only_on_flushing_leaves_it_too(earlier, monkeypatch):
    def full(_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="quota"):
        atomic.write_text(earlier, "new")
    assert contents(earlier.parent) == {"out": "earlier"}


def test_permissions_are_kept_and_a_new_file_has_the_usual_ones(earlier):
    usual = mode(earlier)
    earlier.chmod(0o600)
    os.utime(earlier, (0, 0))
    atomic.write_text(earlier, "né")
    assert (earlier.read_bytes(), mode(earlier)) == ("né".encode(), 0o600)
    assert earlier.stat().st_mtime > 0
    atomic.write_text(new := earlier.with_name("new"), "")
    assert mode(new) == usual


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept_and_a_groups_rights_pass_to_no_other(earlier, monkeypatch):
    os.chown(earlier, 1234, 5678)
    earlier.chmod(0o640)
    atomic.write_text(earlier, "new")
    assert (earlier.stat().st_uid, earlier.stat().st_gid, mode(earlier)) == (1234, 5678, 0o640)
    monkeypatch.setattr(os, "chown", lambda *_: None)
    atomic.write_text(earlier, "new")
    assert mode(earlier) == 0o600


def test_a_read_only_file_is_refused(earlier, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != earlier)  # root may write any
    with pytest.raises(PermissionError):
        atomic.write_text(earlier, "new")
    assert earlier.read_text() == "earlier"


def test_a_link_is_followed_even_to_a_file_that_is_not_there_yet(earlier, tmp_path):
    for name in ("out", "later"):
        (link := tmp_path / f"to {name}").symlink_to(name)
        atomic.write_text(link, "new")
        assert link.is_symlink() and (tmp_path / name).read_text() == "new"


@pytest.mark.parametrize("text", ["new", "longer than the earlier one"])
def test_a_file_that_is_mounted_alone_is_written_in_place(earlier, monkeypatch, text):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    def flush(path):
        if path == earlier:
            raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr(Path, "replace", busy)
    with monkeypatch.context() as full, pytest.raises(OSError, match="No space"):
        full.setattr(atomic, "_flush", flush)
        atomic.write_text(earlier, text)
    assert earlier.read_text() == "earlier"
    atomic.write_text(earlier, text)
    assert contents(earlier.parent) == {"out": text}


def test_a_pipe_and_a_device_stay_what_they_are(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        atomic.write_text(pipe, "new")
        assert reader.read() == b"new" and pipe.is_fifo()
    assert atomic.is_stream(Path(os.devnull))


def test_the_standard_output_is_appended_to_in_order(earlier):
    program = (
        "from augviz.output.atomic import *; print(1); write_text('/dev/stdout', '2'); print(3)"
    )
    with earlier.open("a") as log:
        subprocess.run([sys.executable, "-c", program], stdout=log, check=True)
    assert earlier.read_text() == "earlier1\n23\n"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n23\n"


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    (folder := tmp_path / "model").mkdir(0o700)
    (folder / "stale").write_text("earlier")
    (link := tmp_path / "latest").symlink_to("model")
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", interrupted)
        atomic.write(link, fill_folder)
    assert contents(folder) == {"stale": "earlier"}
    atomic.write(link, fill_folder)
    assert contents(folder) == {"inner/a": "new"} and mode(folder) == 0o700
    assert link.is_symlink() and sorted(tmp_path.iterdir()) == [link, folder]


def test_a_file_and_a_folder_never_replace_each_other(earlier, tmp_path):
    with pytest.raises(NotADirectoryError):
        atomic.write(earlier, fill_folder)
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        atomic.write_text(tmp_path / "folder", "new")
    assert contents(tmp_path) == {"out": "earlier"}
