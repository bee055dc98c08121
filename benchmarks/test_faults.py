"""Real runs, killed or interrupted at many moments."""

import json
import os
import random
import signal
import time
from importlib.util import find_spec

import pytest

from benchmarks.processes import run_python, start_python
from intentbench import load_split
from intentbench.core.errors import MissingExtraError
from intentbench.encoders.encoder import load_encoder
from intentbench.plugin.cases import target_case
from intentbench.registry.loading import bundled_registry
from intentbench.support.progress import track

REGISTRY = bundled_registry()
KILLS = 50
RUN = ("-m", "intentbench", "run", "--json")
TWENTY_TRAININGS = (*RUN, "example/train.csv", "--model=fast", "--model=tfidf", "--seeds=2")


def scores(finished):
    results = json.loads(finished.output)["results"]
    return [(each["metrics"], each["intents"], each["confusions"]) for each in results]


def results_in(cache):
    """A result that is made again is written to a new file."""
    return {file.name: file.stat().st_ino for file in cache.glob("results/[!.]*")}


@pytest.mark.parametrize("name", [target_case(REGISTRY, "faults-kill")])
def test_a_killed_run_ends_as_an_unbroken_one_and_repeats_nothing(name, bench, tmp_path):
    load_encoder().network.load()
    unbroken = run_python(tmp_path / "unbroken", *TWENTY_TRAININGS)
    draw, recovered, kept = random.Random(0), [], []
    for number in track(range(KILLS), "Killing runs", KILLS):
        cache, status = tmp_path / str(number), 0
        # A run that was over before its moment came does not count.
        while status != -signal.SIGKILL:
            cache /= "cache"
            with start_python(cache, *TWENTY_TRAININGS) as process:
                time.sleep(draw.uniform(0, unbroken.seconds))
                process.kill()
            status = process.returncode
        finished = results_in(cache)
        rerun = run_python(cache, *TWENTY_TRAININGS)
        repeats_nothing = finished.items() <= results_in(cache).items()
        recovered.append(scores(rerun) == scores(unbroken) and repeats_nothing)
        kept.append(len(finished))

    print(f"Trainings finished at each kill: {sorted(kept)}")
    assert len(set(kept)) > 5
    bench.target(name, sum(recovered))


@pytest.mark.parametrize(
    ("name", "flags", "module"),
    [
        target_case(REGISTRY, "faults-ctrl-c-fast", ["--model=fast"], None),
        target_case(REGISTRY, "faults-ctrl-c-torch", ["--model=minilm-tuned"], "torch"),
        target_case(REGISTRY, "faults-ctrl-c-cluster", ["--cluster=local"], "distributed"),
    ],
)
def test_seconds_from_ctrl_c_to_the_exit(name, flags, module, bench, tmp_path):
    if module and find_spec(module) is None:
        raise MissingExtraError("This benchmark", "all")
    load_encoder().network.load()
    load_split("clinc150")
    waits = []
    for moment in (1, 2, 4, 7, 11):
        with start_python(tmp_path, *RUN, "clinc150", "--seeds=99", *flags) as process:
            time.sleep(moment)
            os.killpg(process.pid, signal.SIGINT)
            pressed = time.perf_counter()
            process.communicate()
            waits.append(time.perf_counter() - pressed)
        # A shell shows both as 130.
        assert process.returncode in (130, -signal.SIGINT)

    print(f"Seconds: {', '.join(f'{each:.2f}' for each in waits)}")
    bench.target(name, max(waits))
