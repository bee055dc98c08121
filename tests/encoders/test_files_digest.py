"""Files are known by what they hold, and a large one is not read again until it changes."""

import os
import shutil

import pytest

from intentbench.encoders import weights
from intentbench.encoders.weights import files_digest


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model/a/b").mkdir(parents=True)
    (tmp_path / "model/a/b/weights").write_text("first")
    return tmp_path / "model"


@pytest.fixture
def reads(monkeypatch):
    """The files that are hashed, where every file counts as large and as long unchanged."""
    read, checksum = [], weights.checksum
    monkeypatch.setattr(weights, "checksum", lambda file: read.append(file) or checksum(file))
    monkeypatch.setattr(weights, "BYTES_HASHED_EACH_TIME", 0)
    monkeypatch.setattr(weights, "SECONDS_TO_SETTLE", -1)
    return read


def test_a_copy_has_the_same_digest(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    (copy / ".git").mkdir()
    (copy / ".git/HEAD").write_text("main")

    assert files_digest(str(copy)) == files_digest(str(folder)) != ""


@pytest.mark.parametrize(
    "edit",
    [
        lambda file: file.write_text("other"),
        lambda file: file.rename(file.parents[1] / file.name),
        lambda file: file.with_name(".more").touch(),
    ],
)
def test_any_edit_at_any_depth_changes_it(folder, edit):
    before = files_digest(str(folder))

    edit(folder / "a/b/weights")

    assert files_digest(str(folder)) != before


@pytest.mark.parametrize("name", ["", "/", "no such file", "long " * 1000, "nul\0"])
def test_a_setting_that_is_no_path_has_none(name):
    assert files_digest(name) == ""


def test_pruning_removes_the_noted_checksums(folder, reads, cache, cli):
    files_digest(str(folder))
    assert list(cache.glob("checksums/*"))

    cli("cache", "prune", "--all")

    assert not list(cache.glob("checksums/*"))


def test_a_large_file_is_read_again_only_once_it_changes(folder, reads):
    file = folder / "a/b/weights"
    first, second, stamp = files_digest(str(file)), files_digest(str(file)), file.stat()
    assert (first, len(reads)) == (second, 1)

    while file.stat().st_ctime_ns == stamp.st_ctime_ns:
        file.write_text("other")
        os.utime(file, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))

    assert files_digest(str(file)) != first


def test_a_file_that_has_only_just_changed_is_not_trusted_to_stay(folder, reads, monkeypatch):
    monkeypatch.setattr(weights, "SECONDS_TO_SETTLE", 3600)

    assert files_digest(str(folder)) == files_digest(str(folder))
    assert len(reads) == 2


def test_it_needs_no_cache(folder, reads, cache):
    expected = files_digest(str(folder))
    shutil.rmtree(cache / "checksums")
    (cache / "checksums").write_text("in the way")

    assert files_digest(str(folder)) == expected
