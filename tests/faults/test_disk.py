"""A disk that is full, and a cache that cannot be written to."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from intentbench.core.errors import InputError
from intentbench.encoders.weights import weights_file

resource = pytest.importorskip("resource", reason="it needs POSIX limits")

EXAMPLE = Path(__file__).parents[2] / "example/train.csv"


def fill_the_disk():
    """A write past this size fails part-way, as it does on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))


def obey_permissions():
    """Root ignores them, unless it gives up the capability to."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


def assert_explained(result, advice):
    assert result.ret == 2
    assert advice in " ".join(result.outlines + result.errlines)
    assert "Traceback" not in result.stderr.str()


def test_a_full_disk_leaves_results_and_saved_runs_whole(lab, cache):
    lab.run("--save", "run.json")
    before = contents(cache), contents(lab.folder)

    for flags in (("--seeds", 2), ("--save", "run.json")):
        result = lab.finish("intentbench", "run", "--model", "probe", *flags, before=fill_the_disk)
        assert_explained(result, "free disk space")

    assert (contents(cache), contents(lab.folder)) == before
    assert lab.run()["cached"]


def test_a_full_disk_leaves_the_baseline_whole(lab):
    shutil.copy(EXAMPLE, lab.folder)
    assert lab.finish("intentbench", "init", "train.csv", "--model", "probe").ret == 0
    before = contents(lab.folder)

    result = lab.pytest("--ib-update", "-s", "-p", "no:cacheprovider", before=fill_the_disk)

    assert_explained(result, "free disk space")
    assert contents(lab.folder) == before


def test_a_full_disk_is_explained_when_it_stops_the_embeddings(lab, encoder):
    assert_explained(lab.finish("intentbench", "run", before=fill_the_disk), "disk space")

    assert lab.finish("intentbench", "run").ret == 0


def test_a_read_only_cache_serves_what_it_has_and_explains_the_rest(lab, cache):
    lab.run()
    before = contents(cache)
    for path in (cache, *cache.rglob("*")):
        path.chmod(0o555)

    served = lab.run(before=obey_permissions)
    more = lab.finish("intentbench", "run", "--model", "tfidf", before=obey_permissions)

    assert served["cached"]
    assert_explained(more, "INTENTBENCH_CACHE")
    assert contents(cache) == before


def test_a_full_disk_is_not_taken_for_a_failed_download(monkeypatch):
    def download(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)

    with pytest.raises(InputError, match=r"No space left.*HF_HOME"):
        weights_file("owner/name", "tokenizer.json")
