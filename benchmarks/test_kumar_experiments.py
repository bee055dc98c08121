"""What Kumar et al. report beside their table. The figures go to the closing table."""

import random
from dataclasses import replace
from statistics import fmean

import pytest
from scipy.stats import ttest_ind

from intentbench.core.rows import Answer, Row
from intentbench.core.verdict import Verdict
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.papers.cells import PrintedTable, training_tier
from intentbench.jobs.papers.measuring import FEW_SHOT_TOLERANCE, beats_chance, train_and_record
from intentbench.jobs.papers.verdicts import recorded_runs, unless_stale
from intentbench.metrics.scores import score
from intentbench.plugin.cases import case_marks
from intentbench.plugin.work import Work
from intentbench.registry.loading import bundled, bundled_registry

REGISTRY = bundled_registry()
TABLE = PrintedTable(REGISTRY, "kumar2022/1")
CELLS = {cell.place: cell for cell in TABLE.cells if not TABLE.parts(cell)}
NLI_FSL = [cell for cell in CELLS.values() if cell.system == "nli-fsl"]
BASELINES = [system for system in TABLE.entry.printed if system != "nli-fsl"]
SIGNIFICANCE = 0.05
PAPERS_RATIO, OTHER_RATIOS = 2, (3, 4)
RATIO_VARIANTS = {
    f"{model}-r{ratio}": REGISTRY.model(model).with_settings({"ratio": ratio})
    for model in {TABLE.system(cell).model for cell in NLI_FSL}
    for ratio in OTHER_RATIOS
}
WITH_RATIOS = replace(REGISTRY, models=REGISTRY.models | RATIO_VARIANTS)
ROWS_PER_INTENT_IN_A_BATCH = 20
SHUFFLES = 100
# The authors' scorer takes these cells at least half as far under print as they are over it.
OVERSHOT = {("hatt", "5-shot"), ("sman", "5-shot")}


def case(*values, name, minutes, work):
    marks = case_marks(training_tier(minutes), work=work)
    return pytest.param(*values, id=f"kumar2022-{name}-{minutes:.0f}min", marks=marks)


@pytest.fixture
def seeds(pytestconfig):
    return pytestconfig.getoption("ib_seeds") or TABLE.paper.seeds


@pytest.fixture
def train(seeds, pytestconfig):
    def train(model, split):
        record_to = pytestconfig.getoption("ib_record")
        return train_and_record(WITH_RATIOS, model, split, seeds, record_to)

    return train


def points(trials):
    return [100 * score(trial.answers, 0.0)["macro_f1"] for trial in trials]


def growing_cases():
    """A step costs no more than the whole split. The two quick models are ours."""
    whole = [CELLS[system, "clinc150", "5-shot", "fsid"] for system in TABLE.entry.printed]
    plotted = [cell for cell in whole if cell.system in {"nli-fsl", "dnnc", "sman", "protobert"}]
    costs = {TABLE.system(cell).model: TABLE.minutes(cell) for cell in plotted}
    for model, minutes in (costs | {"tfidf": 1, "fast": 2}).items():
        for novel in range(5, 51, 5):
            split = REGISTRY.split_name(f"clinc150/kumar-5-shot-novel-{novel}/fsid")
            work = [Work(REGISTRY, model, str(split), TABLE.paper.seeds, for_paper=True)]
            yield case(model, split, name=f"{model}-{split}", minutes=minutes, work=work)


def recorded_steps():
    for file in sorted((bundled("benchmarks") / "results").glob("*/*-novel-*.seed-0.json")):
        model, split = file.parent.name, "/".join(file.name.split(".")[:3])
        yield pytest.param(model, split, id=f"kumar2022-{model}-{split}", marks=case_marks())


def conclude_step(bench, model, split, trials, recordings=()):
    message = f"{model} is no better than chance on {split}."
    verdict = Verdict(
        all(map(beats_chance, trials)), message, f"{fmean(points(trials)):.2f}", "> chance"
    )
    verdict = unless_stale(verdict, recordings) if verdict.passed else verdict
    bench.conclude(f"kumar2022 {model} {split}", verdict)


@pytest.mark.parametrize(("model", "split"), list(growing_cases()))
def test_growing_label_space(model, split, train, bench):
    conclude_step(bench, model, split, train(model, split))


@pytest.mark.parametrize(("model", "split"), list(recorded_steps()))
def test_recorded_step(model, split, bench):
    recordings = Recordings(REGISTRY, model, REGISTRY.split_name(split))
    trials = [run.trial() for run in recordings.evidence]

    assert trials, f"The settings of {model} have changed. Record it again."
    conclude_step(bench, model, split, trials, [recordings])


@pytest.mark.parametrize(
    ("cell", "ratio"),
    [
        # A ratio of r makes 1 + r pairs for each row, and the paper's own is trained beside it.
        case(
            cell,
            ratio,
            name=f"r{ratio}-against-r{PAPERS_RATIO}-{TABLE.split(cell)}",
            minutes=TABLE.minutes(cell) * (1 + (1 + ratio) / (1 + PAPERS_RATIO)),
            work=[papers, replace(papers, registry=WITH_RATIOS, model=f"{papers.model}-r{ratio}")],
        )
        for cell in NLI_FSL
        for papers in Work.of_cell(TABLE, cell)
        for ratio in OTHER_RATIOS
    ],
)
def test_more_negatives_do_no_better_than_the_papers_ratio(cell, ratio, train, bench):
    model, split = TABLE.system(cell).model, TABLE.split(cell)

    papers = fmean(points(train(model, split)))
    other = fmean(points(train(f"{model}-r{ratio}", split)))

    verdict = Verdict(
        other <= papers + FEW_SHOT_TOLERANCE,
        f"On {split}, r = {ratio} scores {other:.2f}, and r = {PAPERS_RATIO} only {papers:.2f}.",
        f"{other:.2f}",
        f"<= {papers:.2f} + {FEW_SHOT_TOLERANCE:g}",
    )
    bench.conclude(f"kumar2022 r={ratio} {split}", verdict)


def lead_cases():
    for cell in NLI_FSL:
        for system in BASELINES:
            baseline = CELLS[system, *cell.place[1:]]
            minutes = TABLE.minutes(cell) + TABLE.minutes(baseline)
            work = Work.of_cell(TABLE, cell) + Work.of_cell(TABLE, baseline)
            name = f"{system}-{TABLE.split(cell)}"
            yield case(cell, baseline, name=name, minutes=minutes, work=work)


@pytest.mark.parametrize(("cell", "baseline"), list(lead_cases()))
def test_nli_fsl_leads_by_the_t_test(cell, baseline, seeds, train, bench):
    if seeds < 2:
        pytest.skip("A t-test needs at least two seeds. Raise --ib-seeds.")
    split = TABLE.split(cell)

    ours, theirs = (points(train(TABLE.system(each).model, split)) for each in (cell, baseline))

    lead = fmean(ours) - fmean(theirs)
    p_value = float(ttest_ind(ours, theirs, equal_var=False).pvalue)
    verdict = Verdict(
        lead > 0 and p_value < SIGNIFICANCE,
        f"On {split}, NLI-FSL leads {baseline.system} by {lead:.2f} points, at p = {p_value:.3f} "
        f"over {seeds} seeds. The paper reports a significant lead.",
        f"{lead:+.2f}, p = {p_value:.3f}",
        f"> 0, p < {SIGNIFICANCE}",
    )
    bench.conclude(f"kumar2022 nli-fsl over {baseline.system} {split}", verdict)


def renumbered(answers, seed):
    """The answers as the authors' episodic scorer (SMAN/code/main.py) reads them.

    It shuffles the rows into batches. It numbers the true labels among the intents that a batch
    has, but the guesses among all intents, so an absent intent shifts every label after it.
    """
    intents = sorted({answer.row.intent for answer in answers})
    answers = random.Random(seed).sample(answers, len(answers))
    size = ROWS_PER_INTENT_IN_A_BATCH * len(intents)
    read = []
    for batch in (answers[start : start + size] for start in range(0, len(answers), size)):
        read_as = dict(zip(sorted({each.row.intent for each in batch}), intents, strict=False))
        read += [Answer(Row("", read_as[a.row.intent]), a.predicted, a.confidence) for a in batch]
    return read


@pytest.mark.parametrize(
    "cell",
    [
        pytest.param(cell, id=cell.name, marks=case_marks())
        for system in ("mlman", "hatt", "sman")
        for cell in (CELLS[system, "atis", shots, "gfsid"] for shots in ("1-shot", "5-shot"))
    ],
)
def test_the_authors_scorer_does_what_the_remarks_say(cell, bench):
    """It explains most of a cell's gap, or overshoots. No cell is ever scored with it."""
    trials = recorded_runs(TABLE, cell)(cell)
    ours = fmean(points(trials))

    read = [
        replace(trial, answers=renumbered(trial.answers, seed))
        for trial in trials
        for seed in range(SHUFFLES)
    ]
    theirs = fmean(points(read))

    half_the_gap = (ours - cell.printed) / 2
    overshoots = (cell.system, cell.train) in OVERSHOT
    verdict = Verdict(
        cell.printed - theirs >= half_the_gap > 0
        if overshoots
        else abs(theirs - cell.printed) < half_the_gap,
        f"{cell.name}: printed {cell.printed}, and measured {ours:.1f}. The authors' scorer gives "
        f"{theirs:.1f}, which is not what the cell's remark says. Correct the remark.",
        f"{ours:.1f} to {theirs:.1f}",
        f"{cell.printed:g}",
    )
    bench.conclude(f"kumar2022 authors' scorer {cell.system} {TABLE.split(cell)}", verdict)
