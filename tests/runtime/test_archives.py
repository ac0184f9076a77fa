"""A folder survives packing, and no archive writes outside its own directory."""

import io
import os
import subprocess
import tarfile

import pytest

from dagwright.runtime.artifacts import archives
from dagwright.runtime.artifacts.archives import ArchiveError


def packed(folder):
    entries = archives.list_folder(str(folder))
    data = b"".join(archives.packed(str(folder), entries))
    assert len(data) == archives.packed_size(entries)
    return data


@pytest.fixture
def folder(tmp_path):
    (inner := tmp_path / "folder" / "inner").mkdir(parents=True)
    for name, mode in {
        "tool": 0o750,
        "empty": 0o400,
        "long" * 60: 0o644,
        "é 🦆\n": 0o600,
        os.fsdecode(b"\xff"): 0o644,
    }.items():
        (inner / name).write_bytes(b"" if name == "empty" else os.urandom(1000))
        (inner / name).chmod(mode)
    (inner.parent / "nothing").mkdir()
    (inner.parent / "relative").symlink_to("inner/tool")
    (inner.parent / "absolute").symlink_to(inner / "tool")
    inner.chmod(0o550)
    return inner.parent


def described(root):
    return {
        str(each.relative_to(root)): (each.lstat().st_mode, each.is_file() and each.read_bytes())
        for each in root.rglob("*")
    }


def test_content_modes_names_and_links_survive_also_for_tar_itself(folder, tmp_path):
    archives.unpack(io.BytesIO(data := packed(folder)), str(tmp_path / "own"), with_owners=False)
    (tmp_path / "tar").mkdir()
    subprocess.run(["tar", "-xpC", tmp_path / "tar"], input=data, check=True, capture_output=True)
    assert described(tmp_path / "own") == described(tmp_path / "tar") == described(folder)
    assert (tmp_path / "own/absolute").readlink().as_posix() == "inner/tool"


def test_times_do_not_change_the_bytes(folder):
    before = packed(folder)
    os.utime(folder / "inner/tool", (1, 1))
    assert packed(folder) == before


@pytest.mark.parametrize("make", [lambda path: path.symlink_to("../elsewhere"), os.mkfifo])
def test_what_would_not_survive_is_refused_by_name(folder, make):
    make(folder / "odd")
    with pytest.raises(ArchiveError, match="odd"):
        packed(folder)


def member(name, kind=tarfile.REGTYPE, link="", mode=0o644):
    info = tarfile.TarInfo(name)
    info.type, info.linkname, info.mode = kind, link, mode
    return info


def unpack(root, *members):
    data = b"".join(each.tobuf() for each in members) + bytes(1024)
    archives.unpack(io.BytesIO(data), str(root / "folder"), with_owners=False)


@pytest.mark.parametrize(
    "members",
    [
        [member("../escaped")],
        [member("/escaped")],
        [member("a", tarfile.DIRTYPE), member("a/../../escaped")],
        [member("a", tarfile.SYMTYPE, ".."), member("a/escaped")],
        [member("a", tarfile.SYMTYPE, "../escaped"), member("a")],
        [member("a", tarfile.SYMTYPE, "../escaped")],
        [member("a", tarfile.SYMTYPE, "b/.."), member("b", tarfile.SYMTYPE, ".")],
        [member("a", tarfile.LNKTYPE, "../escaped")],
        [member("a", tarfile.CHRTYPE)],
    ],
)
def test_an_archive_that_leads_outside_is_refused(tmp_path, members):
    with pytest.raises(ArchiveError):
        unpack(tmp_path, *members)
    assert list(tmp_path.iterdir()) == [tmp_path / "folder"]


def test_no_file_gets_a_setuid_bit(tmp_path):
    unpack(tmp_path, member("tool", mode=0o6755))
    assert (tmp_path / "folder/tool").stat().st_mode & 0o7777 == 0o755
