"""The runs that tables are judged from."""

import re
from pathlib import Path

import pytest

from intentbench.core.errors import DataWarning
from intentbench.engine.recorded_runs import RecordedRun, Recordings
from intentbench.registry.loading import bundled, bundled_registry
from tests.jobs.papers.paper import column
from tests.parrot import OUT_OF_SCOPE, dataset, scoring


def test_a_recorded_run_gives_the_same_scores_without_the_cache(publish, cache):
    test = [*scoring(3, rows=4), (f"a {OUT_OF_SCOPE}", "zoo"), ("b retired:0.9", OUT_OF_SCOPE)]
    paper = publish(dataset("a", test), {column("a"): 60, column("a", "oos_recall@0.9"): 0}).train()

    for file in cache.glob("results/*"):
        file.unlink()

    assert [cell.measured for cell in paper.cells] == [60, 0]


def test_runs_are_kept_apart_by_model_split_and_seed(publish, cache):
    entries = dataset("a", scoring(9, 7, rows=10)) + "[models.'my/model']\nbase = 'parrot'\n"
    systems = "{ name = 'ours', model = 'parrot' }, { name = 'theirs', model = 'my/model' }"
    printed = {column("a"): 80, column("a/1-shot"): 80}
    paper = publish(entries, printed, systems=systems, others=", theirs = [80, 80]")

    paper.train(seeds=2, record_to=Path("results"))

    for folder in (Path("results"), cache / "runs"):
        names = (file.relative_to(folder).as_posix() for file in folder.glob("*/*"))
        assert {re.sub(r"\.[0-9a-f]{16}", "", name) for name in names} == {
            f"{model}/a.{train}.full.seed-{seed}.json"
            for model in ("parrot", "my%2Fmodel")
            for train in ("full", "1-shot")
            for seed in (0, 1)
        }
    assert [cell.measured for cell in paper.cells] == pytest.approx([80] * 4)


def test_a_damaged_run_is_named_and_does_not_count(publish, cache):
    paper = publish(dataset("a", scoring(9, 7, rows=10)), {column("a"): 80}).train(seeds=2)
    [first] = (cache / "runs").glob("*/*seed-0.json")
    first.write_text(first.read_text().replace("bank", "bunk"))

    with pytest.warns(DataWarning, match="seed-0.json"):
        assert paper.cells[0].measured == pytest.approx(70)


def test_a_run_of_this_machine_takes_the_place_of_the_shipped_one_of_its_seed():
    registry = bundled_registry()
    run = RecordedRun.read(bundled("benchmarks") / "results/diet/hwu64.full.full.seed-0.json")
    model, split = run.provenance.model, registry.split_name(run.split)

    def seconds():
        trials = Recordings(registry, model, split).trials()
        return [trial.fit_seconds for trial in trials]

    shipped = seconds()
    run.model_copy(update={"fit_seconds": 1.0}).keep()

    assert shipped[0] > 1
    assert seconds() == [1, *shipped[1:]]


def test_a_run_on_a_bundled_split_does_not_count_for_another_draw_of_its_name(publish):
    fields = {"systems": "{ name = 'ours', model = 'tfidf' }"}
    printed = {column("example/1-shot"): 20}
    assert publish("", printed, **fields).train().cells[0].measured

    redrawn = "[splits.'example/1-shot']\nkind = 'few-shot'\nshots = 1\nseed = 9\n"

    assert publish(redrawn, printed, **fields).cells[0].status == "not-run"


def test_a_run_whose_time_is_unknown_shows_none_and_keeps_its_score(publish, cache):
    printed = {column("a"): 60, column("a", "training_minutes"): 9}
    paper = publish(dataset("a", scoring(60)), printed).train()
    [file] = (cache / "runs").glob("*/*")

    RecordedRun.read(file).model_copy(update={"fit_seconds": None}).write(file)

    assert [cell.measured for cell in paper.cells] == [60, None]
