"""A printed figure against a measured one, on a model whose scores are known."""

import math

import pytest

from tests.jobs.papers.paper import RESCORED, TRAINED, column, remark
from tests.parrot import OUT_OF_SCOPE, TRAINING, dataset, scoring, write

AVERAGED = "averaged_datasets = ['a', 'b']\n"


def two_standard_errors(printed, rows):
    return 2 * math.sqrt(printed * (100 - printed) / rows)


def seen_novel(name, novel, seen):
    """A dataset whose novel and seen test rows have these scripts and intents."""
    train = [*TRAINING, ("x example", "x"), ("y example", "y")]
    test = [(f"q{number} {said}", intent) for number, (said, intent) in enumerate(novel + seen)]
    return f"""{dataset(name, [])}[splits."{name}/kumar"]
        kind = "released-seen-novel"
        train = "{name}-train.csv"
        test = "{write(f"{name}-joint.csv", test)}"
        supports.1 = "{write(f"{name}-supports.csv", train)}"
        novel = ["x", "y"]\n"""


@pytest.mark.parametrize(
    ("printed", "status"),
    [(69.89, "differs"), (69.9, "rescored"), (70.1, "rescored"), (70.11, "differs")],
)
def test_rescoring_may_differ_by_a_tenth_of_a_point(publish, printed, status):
    paper = publish(dataset("a", scoring(7, rows=10)), {column("a"): printed}, systems=RESCORED)

    [cell], [verdict] = paper.cells, paper.verdicts

    assert (cell.measured, cell.status, cell.tolerance) == (pytest.approx(70), status, 0.1)
    assert (verdict.passed, verdict.status) == (status == "rescored", status)


@pytest.mark.parametrize(
    ("split", "right", "printed", "tolerance", "status"),
    [
        ("a", 99, 100, 1, "reproduced"),
        ("a", 98, 100, 1, "differs"),
        ("a/1-shot", 97, 100, 3, "reproduced"),
        ("a/1-shot", 96, 100, 3, "differs"),
        ("a", 72, 80, 8, "reproduced"),
        ("a", 71, 80, 8, "differs"),
        ("a/1-shot", 88, 80, 8, "reproduced"),
        ("a/1-shot", 89, 80, 8, "differs"),
    ],
)
def test_a_training_may_differ_by_two_standard_errors_or_a_point_or_three_with_few_shots(
    publish, split, right, printed, tolerance, status
):
    test = scoring(right) + [(f"other{number} zoo", OUT_OF_SCOPE) for number in range(20)]
    paper = publish(dataset("a", test), {column(split): printed}).train()

    [cell], [verdict] = paper.cells, paper.verdicts

    assert (cell.measured, cell.tolerance) == pytest.approx((right, tolerance))
    assert (cell.status, verdict.passed) == (status, status == "reproduced")


def test_a_seen_novel_split_is_few_shot_under_any_name(publish):
    entries = seen_novel("a", [("x", "x"), ("y", "y")], [])
    names = "train_names.1-shot = 'kumar-1-shot'"

    for train in ("kumar-1-shot", "1-shot"):
        [cell] = publish(entries, {column(f"a/{train}/fsid"): 100}, paper=names).train().cells
        assert (cell.measured, cell.tolerance) == (100, 3)


def test_a_negative_figure_has_a_tolerance_too(publish):
    paper = publish(dataset("a", scoring(4, rows=10)), {column("a", "max_mcc"): -20}).train()

    assert paper.cells[0].measured == pytest.approx(-20)
    assert paper.cells[0].tolerance == pytest.approx(two_standard_errors(20, 10))


@pytest.mark.parametrize(("seeds", "measured", "minutes"), [(None, 70, 2), (2, 80, 1.5)])
def test_a_cell_is_the_mean_over_the_papers_seeds(publish, seeds, measured, minutes):
    printed = {column("a"): 70, column("a", "training_minutes"): 9}
    paper = publish(dataset("a", scoring(6, 10, 5, rows=10)), printed, paper="seeds = 3")

    score, time = paper.train(seeds=seeds).cells

    assert (score.measured, time.measured) == pytest.approx((measured, minutes))
    assert (time.status, time.tolerance) == ("cited", None)


def test_a_column_is_scored_by_its_own_metric_at_its_own_threshold(publish):
    test = [("a zoo:0.05", "zoo"), ("b zoo:0.2999", "zoo"), ("c bank:0.3", "bank")]
    test += [("d bank:0.7", "bank"), ("e zoo:0.2", OUT_OF_SCOPE)]
    expected = {
        column("a", "accuracy"): 100,
        column("a", "in_scope_accuracy@0.1"): 75,
        column("a", "in_scope_accuracy@0.3"): 50,
        column("a", "in_scope_accuracy@0.7"): 25,
        column("a", "oos_recall@0.1"): 0,
        column("a", "oos_recall@0.3"): 100,
    }

    cells = publish(dataset("a", test), expected).train().cells

    assert [cell.measured for cell in cells] == list(expected.values())
    assert {cell.status for cell in cells} == {"reproduced"}


def test_an_average_weighs_its_parts_alike_and_has_the_error_of_their_mean(publish):
    entries = dataset("a", scoring(9, rows=10)) + dataset("b", scoring(28, rows=40))

    [cell] = publish(entries, {column("average"): 75}, table=AVERAGED).train().cells

    errors = [two_standard_errors(75, rows) for rows in (10, 40)]
    assert (cell.measured, cell.tolerance) == pytest.approx((80, math.hypot(*errors) / 2))


def test_harmonic_means_are_taken_first_and_then_averaged(publish):
    novel = [("x", "x"), ("y", "y")]
    entries = seen_novel("a", novel, [("x", "zoo")] * 2) + seen_novel("b", novel, [])
    splits = ["a/1-shot/fsid", "a/1-shot/gfsid", "a/1-shot/harmonic", "average/1-shot/harmonic"]
    splits += ["a/average/harmonic", "average/average/gfsid"]
    table = AVERAGED + "averaged_trains = ['1-shot', 'again']"
    names = "train_names = { 1-shot = 'kumar-1-shot', again = 'kumar-1-shot' }"

    paper = publish(entries, {column(split): 50 for split in splits}, table=table, paper=names)

    measured = [cell.measured for cell in paper.train().cells]
    assert measured == pytest.approx([100, 50, 200 / 3, (200 / 3 + 100) / 2, 200 / 3, 75])


def test_an_average_is_not_run_until_all_its_parts_are(publish):
    entries = dataset("a", scoring(9, rows=10)) + dataset("b", scoring(7, rows=10))
    publish(entries, {column("a"): 90}).train()

    paper = publish(entries, {column("a"): 90, column("average"): 90}, table=AVERAGED)

    assert [(cell.status, cell.measured) for cell in paper.cells] == [
        ("reproduced", 90),
        ("not-run", None),
    ]


def test_what_was_not_measured_never_passes(publish):
    printed = {column("a"): 90, column("a", "oos_recall@0.1"): 0}
    paper = publish(dataset("a", scoring(9, rows=10)), printed, table=remark("a"))
    untrained = paper.verdicts[0]

    for verdict in (untrained, paper.train().verdicts[1]):
        assert (verdict.passed, verdict.status, verdict.measured) == (False, "not-run", "none")
    assert (untrained.expected, "no better than chance" in untrained.message) == ("90", False)


def test_a_row_is_measured_by_the_system_of_its_name_and_dataset_or_else_cited(publish):
    entries = "".join(dataset(name, scoring(6, 9, rows=10)) for name in "abc")
    entries += "[models.other]\nbase = 'parrot'\nsettings.turn = 1\n"
    systems = """
        { name = 'ours', model = 'parrot', datasets = 'a' },
        { name = 'ours', model = 'other', datasets = 'b' }"""
    printed = {column(name): 75 for name in "abc"}

    paper = publish(entries, printed, systems=systems, others=", theirs = [1, 2, 3]").train()

    assert [cell.measured for cell in paper.cells] == [60, 90, None, None, None, None]
    assert {(cell.status, cell.note) for cell in paper.cells[2:]} == {("cited", "")}


def test_a_difference_fails_and_says_what_to_do(publish):
    [verdict] = publish(dataset("a", scoring(60)), {column("a"): 90}).train().verdicts

    assert (verdict.passed, verdict.measured, verdict.expected) == (False, "60.00", "90 ± 6.0")
    figures, advice = verdict.message.splitlines()
    assert figures == "toy/1-ours-a/full/full-accuracy: measured 60.00, printed 90 ± 6.0."
    assert "remark in intentbench.toml" in advice


@pytest.mark.parametrize(
    ("place", "known"),
    [
        (("a",), True),
        (("b",), False),
        (("a", "train = '1-shot'"), False),
        (("a", "test = 'difficult'"), False),
        (("a", "", "theirs"), False),
    ],
)
def test_a_remark_explains_a_difference_in_its_own_cell_alone(publish, place, known):
    entries = dataset("a", scoring(60)) + dataset("b", [])
    publish(entries, {column("a"): 90}).train()
    printed = {column(split): 90 for split in ("a", "b", "a/1-shot", "a/full/difficult")}

    paper = publish(entries, printed, table=remark(*place), others=", theirs = [1, 2, 3, 4]")

    verdict = paper.verdicts[0]
    assert (verdict.status, verdict.passed) == ("differs", False)
    assert verdict.known_miss is known
    assert verdict.message.endswith("± 6.0. A known cause.") is known


@pytest.mark.parametrize(("right", "status"), [(60, "stand-in differs"), (84, "stand-in")])
def test_a_stand_in_passes_only_within_tolerance_and_carries_every_note(publish, right, status):
    paper = publish(
        dataset("a", scoring(right)),
        {column("a"): 90},
        model="stand_in = 'A parrot stands in.'",
        table=remark("a"),
    ).train()

    [cell], [verdict] = paper.cells, paper.verdicts

    assert (cell.status, cell.tolerance) == ("stand-in", pytest.approx(6))
    assert (verdict.status, verdict.passed) == (status, right == 84)
    assert cell.note == "A known cause. A parrot stands in."


def test_a_recipes_caveat_is_noted_on_the_cells_that_use_it(publish):
    entries = dataset("a", []) + "[splits.'a/kumar']\nkind = 'seen-novel'\ncaveat = 'Redrawn.'\n"

    paper = publish(entries, {column("a/kumar-1-shot/fsid"): 1, column("a"): 1})

    assert [cell.note for cell in paper.cells] == ["Redrawn.", ""]


@pytest.mark.parametrize(
    ("rights", "unlearnt"), [((6, 6), None), ((10, 5), "[1]"), ((0, 5), "[0, 1]")]
)
@pytest.mark.parametrize("model", ["", "stand_in = 'A parrot stands in.'"])
def test_nothing_excuses_a_seed_that_is_no_better_than_chance(publish, model, rights, unlearnt):
    test = [*scoring(*rights, rows=10), ("hm zoo", OUT_OF_SCOPE)]
    fields = {"model": model, "paper": "seeds = 2", "table": remark("a")}

    [verdict] = publish(dataset("a", test), {column("a"): 60}, **fields).train().verdicts

    assert verdict.passed is (unlearnt is None)
    assert verdict.message.endswith(f"no better than chance: {unlearnt}.") is not verdict.passed


@pytest.mark.parametrize(
    ("systems", "right", "passed"), [(TRAINED, 4, False), (TRAINED, 5, True), (RESCORED, 4, True)]
)
def test_exactly_chance_fails_a_training_and_not_a_rescoring(publish, systems, right, passed):
    unsure = [(f"{text}:0.01", intent) for text, intent in scoring(right, rows=8)]

    paper = publish(dataset("a", unsure), {column("a"): 12.5 * right}, systems=systems)

    assert paper.train().verdicts[0].passed is passed


@pytest.mark.parametrize(
    ("corrected", "passed"),
    [(66.7, True), (66.6, False), (66.67, True), (66.66, False), (66.68, False), (76.7, False)],
)
def test_an_erratum_must_match_the_rescored_figure_to_its_last_digit(publish, corrected, passed):
    table = remark("a", f"corrected = {corrected}")
    printed = {column("a"): 76.7}
    paper = publish(dataset("a", scoring(2, rows=3)), printed, systems=RESCORED, table=table)

    [cell], [verdict] = paper.cells, paper.verdicts

    assert (cell.status, cell.corrected, cell.note) == ("erratum", corrected, "A known cause.")
    assert (verdict.passed, verdict.status) == (passed, "erratum")
    assert (verdict.measured, verdict.expected) == ("66.67", str(corrected))
    assert f"printed as 76.7 and corrected to {corrected}" in verdict.message


@pytest.mark.parametrize("systems", ["", TRAINED], ids=["cited", "trained"])
@pytest.mark.parametrize(
    ("corrected", "passed"), [(65.2, True), (65.3, True), (65.25, True), (65.4, False), (90, False)]
)
def test_any_other_erratum_must_follow_from_the_figures_printed_beside_it(
    publish, systems, corrected, passed
):
    entries = "".join(dataset(name, scoring(9, rows=10)) for name in "ab")
    printed = {column("a"): 60, column("b"): 70.5, column("average"): 90}
    printed[column("a", "macro_f1")] = 10
    table = AVERAGED + remark("average", f"corrected = {corrected}")

    verdict = publish(entries, printed, systems=systems, table=table).train().verdicts[2]

    assert (verdict.passed, verdict.measured) == (passed, "65.25")


@pytest.mark.parametrize("place", ["a", "average"])
def test_an_erratum_that_follows_from_nothing_fails(publish, place):
    printed = {column("a"): 60, column("average"): 60}
    table = AVERAGED + remark(place, "corrected = 60")
    paper = publish(dataset("a", []) + dataset("b", []), printed, table=table)

    [verdict] = [each for each in paper.verdicts if each.status == "erratum"]

    assert (verdict.passed, verdict.measured) == (False, "none")


def test_a_remark_is_on_the_score_and_not_on_the_time_beside_it(publish):
    printed = {column("a"): 60, column("a", "training_minutes"): 9}

    paper = publish(dataset("a", []), printed, table=remark("a", "corrected = 0"))

    assert [cell.status for cell in paper.cells] == ["erratum", "cited"]


@pytest.mark.parametrize(
    ("train", "entry", "tolerance"),
    [
        ("small", "kind = 'few-shot'\nshots = 2", 3),
        ("small", "kind = 'train'\nfiles = 'a-train.csv'\nshots = 3", 3),
        ("not-2-shot", "kind = 'train'\nfiles = 'a-train.csv'", 1),
    ],
)
def test_a_split_is_few_shot_by_what_it_is_and_not_by_its_name(publish, train, entry, tolerance):
    entries = f"{dataset('a', scoring(100))}[splits.'a/{train}']\n{entry}\n"
    printed = {column(f"a/{train}"): 100, column("a/average"): 100}

    paper = publish(entries, printed, table=f"averaged_trains = ['full', '{train}']")

    assert [cell.tolerance for cell in paper.train().cells] == [tolerance, 1]


@pytest.mark.parametrize("printed", [9000, math.inf, math.nan, 0.9])
def test_a_figure_that_is_no_percentage_differs(publish, printed):
    [verdict] = publish(dataset("a", scoring(90)), {column("a"): printed}).train().verdicts

    assert (verdict.passed, verdict.status) == (False, "differs")


def test_out_of_scope_recall_has_the_error_of_the_out_of_scope_rows(publish):
    test = scoring(4, rows=4) + [(f"other{n} zoo:0.{n % 2}", OUT_OF_SCOPE) for n in range(100)]

    [cell] = publish(dataset("a", test), {column("a", "oos_recall@0.1"): 80}).train().cells

    assert (cell.measured, cell.tolerance, cell.status) == (50, pytest.approx(8), "differs")


def test_a_test_set_that_is_all_out_of_scope_can_be_judged(publish):
    test = [("hm zoo:0.01", OUT_OF_SCOPE)]

    assert (
        publish(dataset("a", test), {column("a", "oos_recall@0.1"): 100}).train().verdicts[0].passed
    )


def test_a_remark_that_names_a_metric_excuses_no_other(publish):
    printed = {column("a"): 90, column("a", "macro_f1"): 90}

    paper = publish(dataset("a", scoring(60)), printed, table=remark("a", "metric = 'macro_f1'"))

    assert [each.known_miss for each in paper.train().verdicts] == [False, True]


def test_a_cell_that_was_not_measured_says_why(publish):
    entries = dataset("a", scoring(9, rows=10)) + dataset("b", scoring(9, rows=10))
    printed = {column("a", "auroc"): 90, column("average"): 90}
    systems = "{ name = 'ours', model = 'parrot', datasets = 'a' }"
    paper = publish(entries, printed, systems=systems, table=AVERAGED)

    verdicts = [paper.verdicts[0], *paper.train().verdicts]

    assert [verdict.message.splitlines()[1] for verdict in verdicts] == [
        "No run on a/full/full is recorded. Train it with --ib-tier quick.",
        "Its test rows cannot give auroc. Add the kind of rows that it needs.",
        "No system stands for ours on b. Add one to the paper.",
    ]


@pytest.mark.parametrize(
    ("at_chance", "printed", "passed"),
    [("true", 50, True), ("true", 90, False), ("false", 50, False)],
)
def test_a_baseline_may_be_at_chance_if_it_says_so_and_matches_print(
    publish, at_chance, printed, passed
):
    systems = TRAINED.replace(" }", f", at_chance = {at_chance} }}")
    fields = {"systems": systems, "table": remark("a")}

    [verdict] = (
        publish(dataset("a", scoring(50)), {column("a"): printed}, **fields).train().verdicts
    )

    assert verdict.passed is passed
    assert verdict.message.endswith("at_chance = true.") is (at_chance == "false")
