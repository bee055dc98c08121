import json
import shutil
import sys
from pathlib import Path

FLOORS = """
[floors]
whole = { model = "probe", split = "example", seeds = 3, minimum = 0.0 }
hard = { model = "probe", split = "example/full/difficult", seeds = 2, minimum = 0.0 }
absent = { model = "probe", split = "curekart", minimum = 0.0 }
[gates.bot]
data = "train.csv"
model = "probe"
"""


def test_run_lists_what_is_cached_and_what_would_be_trained(lab):
    lab.run()

    planned = lab.finish("intentbench", "run", "--model=probe", "--seeds=2", "--dry-run", "--json")

    trainings = json.loads(planned.stdout.str())["trainings"]
    assert [(each["seed"], each["status"], each["estimated_minutes"]) for each in trainings] == [
        (0, "cached", 1),
        (1, "to train", 1),
    ]
    assert lab.seeds() == [0]


def test_pytest_counts_a_training_once_however_many_cases_need_it(lab, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "example/train.csv", lab.folder)
    lab.run()
    lab.configure(FLOORS)

    result = lab.pytest("--ib-dry-run", "--ib-shard=1/1", "-n2", INTENTBENCH_MIRROR=str(tmp_path))

    for line in (
        "probe*gate bot*5*to train*4 min",
        "probe*curekart*1*unavailable*-",
        "probe*example*1*cached*-",
        "probe*example*2*to train*2 min",
        "7 to train, 1 cached. Estimated time on two cores: 6 min.",
    ):
        result.stdout.fnmatch_lines([line])
    assert (result.ret, lab.seeds(), list(lab.folder.glob("*shard*"))) == (0, [0], [])


def test_a_cluster_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "intentbench.engine.cluster", raising=False)

    outcome = cli("run", "--cluster", "local")

    assert (outcome.status, "`cluster` extra" in outcome.err) == (2, True)
