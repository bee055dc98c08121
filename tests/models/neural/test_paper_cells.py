"""The papers' cells, joined with the models that stand for them."""

import pytest

from intentbench.core.rows import Answer, Row
from intentbench.engine.cache import Provenance
from intentbench.engine.evaluation import Trial
from intentbench.engine.keys import settings_digest
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import PrintedTable
from intentbench.jobs.papers.verdicts import cell_verdict
from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
TABLES = {name: PrintedTable(REGISTRY, name) for name in REGISTRY.tables}
KUMAR = TABLES["kumar2022/1"]


def test_only_watson_has_no_model_and_every_training_has_a_cost():
    cells = [(table, cell) for table in TABLES.values() for cell in table.cells]

    cited = {cell.system for table, cell in cells if table.system(cell) is None}
    assert cited == {"watson-classic", "watson-enhanced"}
    assert min(table.minutes(cell) for table, cell in cells if table.needs_training(cell)) > 0


def test_nli_fsl_takes_the_papers_epochs_and_warm_up_on_each_dataset():
    settings = {
        cell.dataset: REGISTRY.model(KUMAR.system(cell).model).settings
        for cell in KUMAR.cells
        if cell.system == "nli-fsl"
    }

    epochs = {dataset: each["epochs"] for dataset, each in settings.items()}
    assert epochs == {"snips": 3, "atis": 3, "banking77": 4, "clinc150": 4}
    assert {(each["warmup_steps"], each["least_steps"]) for each in settings.values()} == {
        (1000, 0)
    }


@pytest.mark.parametrize(("guesses", "passes"), [("aabbca", True), ("aaaaaa", False)])
def test_a_stand_in_must_still_beat_chance(guesses, passes):
    [cell] = [each for each in KUMAR.cells if each.place == ("dnnc", "clinc150", "1-shot", "fsid")]
    answers = list(map(Answer, (Row("", intent) for intent in "aabbcc"), guesses, [1.0] * 6))
    provenance = Provenance(
        model="dnnc",
        model_class="",
        settings_digest=settings_digest(REGISTRY.model("dnnc")),
        seed=0,
        packages={},
        details={},
    )
    Recordings(REGISTRY, "dnnc", KUMAR.split(cell)).add(
        Trial(0, answers, 6, 1.0, (), False, provenance)
    )

    verdict = cell_verdict(KUMAR, cell)

    assert verdict.status.startswith("stand-in")
    assert ("no better than chance" in verdict.message) is not passes
