"""The default models' speed and memory, beside their peers. Run it on an idle machine."""

import json
import time
from dataclasses import replace
from importlib.util import find_spec
from statistics import median

import pytest

from benchmarks.default_peer import ENCODER, Peer
from benchmarks.processes import run_python
from intentbench.core.errors import MissingExtraError
from intentbench.encoders.encoder import load_encoder
from intentbench.encoders.weights import weights_file
from intentbench.models.handle import ModelHandle
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.splits.loading import Data

REGISTRY = bundled_registry()


def target(name):
    return pytest.mark.parametrize("name", [target_case(REGISTRY, name)])


def prepared(split, *, peer=False):
    """The split, with everything downloaded, so that no timing includes a download."""
    if peer:
        if find_spec("setfit") is None:
            raise MissingExtraError("This benchmark", "peers")
        weights_file(ENCODER, "model.safetensors")
    load_encoder().network.load()
    return Data(REGISTRY, split).split()


def run_cold(cache, split, model="fast", *flags):
    """`intentbench run`, with nothing cached but the dataset."""
    run_python(cache, "-m", "intentbench", "show", split)
    finished = run_python(
        cache, "-m", "intentbench", "run", split, "--model", model, "--json", *flags
    )
    print(f"{model} on {split}: {finished.seconds:.1f} s, {finished.peak_gigabytes:.2f} GB")
    return finished, json.loads(finished.output)["results"][0]


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


@target("fast-clinc150-time")
def test_a_whole_run(name, bench, tmp_path):
    prepared("clinc150", peer=True)
    ours, _ = run_cold(tmp_path, "clinc150")
    peer = run_python(tmp_path, "-m", "benchmarks.default_peer", "clinc150")

    print(f"The peer: {peer.seconds:.1f} s")
    bench.target(name, ours.seconds / peer.seconds)


@target("fast-clinc150-memory")
def test_peak_memory(name, bench, tmp_path):
    prepared("clinc150")

    bench.target(name, run_cold(tmp_path, "clinc150")[0].peak_gigabytes)


@target("fast-banking77-5-shot-against-setfit")
def test_few_shot_training(name, bench, tmp_path):
    split = "banking77/zhang-5-shot"
    prepared(split, peer=True)
    _, ours = run_cold(tmp_path, split)
    # The SetFit paper's 20 pairs for each row. The library's default takes ten times as long.
    _, peer = run_cold(tmp_path, split, "setfit", "--set", "iterations=20")

    print({each["model"]: (each["fit_seconds"], each["metrics"]) for each in (ours, peer)})
    assert ours["metrics"]["accuracy"] > peer["metrics"]["accuracy"]
    bench.target(name, peer["fit_seconds"] / ours["fit_seconds"])


@target("fast-clinc150-latency")
def test_one_query(name, bench):
    split = prepared("clinc150", peer=True)
    ours = ModelHandle("fast", REGISTRY.model("fast"))
    ours.fit(split, seed=0)
    # Its head takes as long to answer however many rows it was trained on.
    peer = Peer(split.train[::20])
    queries = [[row.text] for row in split.test[::25]]
    times = {ours: [], peer: []}
    for model in [ours, peer] * 3:
        times[model] += [seconds(model.predict, query) for query in queries]

    print(f"Median seconds: {median(times[ours]):.4f} against {median(times[peer]):.4f}")
    bench.target(name, median(times[ours]) / median(times[peer]))


@target("fast-clinc150-retraining")
def test_retraining(name, bench, tmp_path, monkeypatch):
    split = prepared("clinc150")
    edited = [replace(row, text=f"{row.text} please") for row in split.train[:10]]
    monkeypatch.setenv("INTENTBENCH_CACHE", str(tmp_path))

    first, second = (
        seconds(ModelHandle("fast", REGISTRY.model("fast")).fit, each, 0)
        for each in (split, replace(split, train=edited + split.train[10:]))
    )

    print(f"Seconds: {first:.1f}, then {second:.1f}")
    bench.target(name, second / first)


@target("best-clinc150-minutes")
def test_the_best_models_whole_run(name, bench, tmp_path):
    prepared("clinc150")
    best = REGISTRY.model("best")
    ModelHandle("best", best).fit(Data(REGISTRY, "example").split(), seed=0)

    bench.target(name, run_cold(tmp_path, "clinc150", "best")[0].seconds / 60)
