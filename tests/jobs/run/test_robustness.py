"""Robustness tests in a run, a floor and a gate, on a model that knows only exact words."""

import pytest

import intentbench
from intentbench.core.errors import DataWarning, InputError
from intentbench.core.rows import Row
from intentbench.jobs.floors import judge_floor
from intentbench.metrics.statistics import wilson_interval
from intentbench.registry.datasets import PERTURBATIONS
from intentbench.splits.perturbations import perturb
from tests import toys
from tests.project import kinds
from tests.test_docs import blocks

ANIMALS = [
    "badger",
    "beaver",
    "donkey",
    "ferret",
    "jaguar",
    "lizard",
    "monkey",
    "parrot",
    "rabbit",
    "walrus",
]
FRUITS = [
    "banana",
    "cherry",
    "damson",
    "lychee",
    "orange",
    "papaya",
    "pomelo",
    "quince",
    "raisin",
    "tomato",
]
WORDS = {"zoo": ANIMALS, "shop": FRUITS}
TRAIN = [Row(f"a {word}", intent) for intent, words in WORDS.items() for word in words]
TEST = [Row(f"{n} {row.text[2:]}", row.intent) for row in TRAIN for n in ("my", "the", "one")]
# `Words` has no guess for a message in which it knows no word.
MISTYPED = [row for row in TEST if perturb(row.text, "typos") != row.text]


class Counted(toys.Words):
    trainings = 0

    def fit(self, texts, intents, *, seed):
        Counted.trainings += 1
        super().fit(texts, intents, seed=seed)


@pytest.fixture
def team(project, monkeypatch):
    monkeypatch.setattr(Counted, "trainings", 0)
    project.configure(
        f'[models.counted]\nclass = "{__name__}:Counted"\ncache = true\n'
        f'[datasets.mine]\nlayout.kind = "delimited"\ntrain = "{project.write(TRAIN)}"\n'
        f'test = "{project.write(TEST, "test.csv")}"\n'
    )
    return project


def test_the_loss_is_against_the_same_rows_unchanged(team):
    [result] = intentbench.run("mine/full/typos", "words")

    [loss] = result.robustness.values()
    assert (loss.kind, loss.rows, loss.changed) == ("typos", 60, len(MISTYPED))
    assert (loss.accuracy_before, loss.accuracy) == (1, result.metrics["accuracy"])
    assert loss.accuracy_lost == pytest.approx(len(MISTYPED) / 60)
    assert loss.p_value == pytest.approx(2 / 2 ** len(MISTYPED))
    assert {flip.before.row for flip in loss.broken} == set(MISTYPED)


def test_all_kinds_together_count_each_row_once(team):
    [result] = intentbench.run("mine/full/robustness", "words", seeds=2)

    assert list(result.robustness) == list(PERTURBATIONS)
    assert result.n_test == 60
    assert result.intervals["accuracy"] == wilson_interval(result.metrics["accuracy"], 60)
    assert result.robustness["case"].accuracy_lost == 0
    assert result.robustness["typos"].p_value == pytest.approx(2 / 2 ** len(MISTYPED))


@pytest.mark.filterwarnings("ignore:.*found nothing to change")
def test_one_training_serves_every_kind_and_the_plain_test_sets(team):
    intentbench.run(["mine", "mine/full/case"], "counted")
    for test in ("difficult", *PERTURBATIONS):
        intentbench.run(f"mine/full/{test}", "counted")

    assert Counted.trainings == 1


def test_a_model_that_is_not_cached_is_asked_only_what_is_reported(team):
    asked = set()
    intentbench.run("mine/full/typos", lambda text: asked.add(text))

    assert asked == {text for row in TEST for text in (row.text, perturb(row.text, "typos"))}


def test_a_path_with_a_test_set_gives_what_its_named_split_gives(team, cli):
    named = cli("run", "mine/full/typos", "--model", "words", "--json")
    flags = "--test", "test.csv", "--perturb", "typos", "--model", "words", "--json"

    [first], [second] = named.json["results"], cli("run", "bot.csv", *flags).json["results"]

    assert (first["metrics"], second["perturbation"]) == (second["metrics"], "typos")
    broken = second["robustness"]["typos"]["broken"]
    assert len(broken) == len(MISTYPED)
    assert broken[0]["perturbed"] == perturb(broken[0]["text"], "typos")
    assert broken[0]["place"].startswith("test.csv:")


def test_cross_validation_perturbs_the_held_out_rows_alone(team):
    [plain], [mistyped] = (intentbench.run("test.csv", "words", perturb=k) for k in (None, "typos"))

    loss = mistyped.robustness["typos"]
    assert (mistyped.n_test, loss.accuracy_before) == (60, plain.metrics["accuracy"])
    assert loss.accuracy_lost > 0


def test_a_kind_that_changes_no_row_says_so(team, cli):
    out = cli("run", "mine/full/robustness", "--model", "words").out
    with pytest.warns(DataWarning, match="found nothing to change"):
        [result] = intentbench.run("mine/full/numbers", "words")

    assert "Not tested: numbers" in out
    assert f"goes from right to wrong on {len(MISTYPED)} rows" in out
    assert result.robustness["numbers"].accuracy_lost is None


@pytest.mark.parametrize("kind", ["typos", "fillers", "robustness"])
def test_a_perturbed_leak_is_still_a_leak(team, kind):
    with pytest.warns(DataWarning, match="20 of 20 test rows"):
        intentbench.run("bot.csv", "words", test="bot.csv", perturb=kind)


def test_a_row_that_is_turned_into_another_folds_row_is_a_leak(team):
    twin = Row(perturb(TEST[0].text, "fillers"), TEST[0].intent)

    with pytest.warns(DataWarning, match="1 of 61 test rows"):
        intentbench.run(team.write([*TEST, twin]), "words", perturb="fillers")


def test_two_kinds_at_odds_are_refused(team):
    with pytest.raises(InputError, match="already asks for typos"):
        intentbench.run("mine/full/typos", "words", perturb="case")


def floor(team, kind):
    team.configure(f"[floors.guard]\nmodel = 'words'\nsplit = 'mine/full/{kind}'\nminimum = 0.95")
    registry = intentbench.load_registry()
    return judge_floor(registry, registry.floors["guard"])


def test_a_floor_fails_on_the_perturbed_score_and_says_what_was_lost(team):
    verdict = floor(team, "typos")

    assert not verdict.passed
    assert f"Points lost to typos: {100 * len(MISTYPED) / 60:.1f}, from 100.0%" in verdict.message


@pytest.mark.filterwarnings("ignore:.*found nothing to change")
def test_a_floor_that_would_check_nothing_is_an_error(team):
    with pytest.raises(InputError, match="changes no in-scope row"):
        floor(team, "numbers")


def test_a_gate_fails_harm_that_only_typos_show(team):
    # These rows teach the bot its users' typos, and no clean test row needs them.
    taught = [Row(perturb(row.text, "typos").split()[1], row.intent) for row in MISTYPED]
    team.init([*TRAIN, *taught], test="test.csv")
    team.configure('perturb = "typos"')
    assert kinds(intentbench.gate()) == ["loosened", "unchecked"]
    assert intentbench.gate(update=True).metrics["accuracy"] == 1

    verdict = team.gate(TRAIN)

    assert "drop" in kinds(verdict)
    assert {pair.row for pair in verdict.comparison.broken} == set(MISTYPED)
    assert f"({len(MISTYPED)} of 60 in-scope rows changed)" in verdict.notes[0]


def test_a_cross_validated_gate_passes_unchanged_and_scores_perturbed_rows(team):
    plain = team.init(TEST)
    team.configure('perturb = "typos"')
    intentbench.gate(update=True)

    verdict = intentbench.gate()

    assert verdict.passed
    assert verdict.metrics["accuracy"] < plain.metrics["accuracy"]


def test_a_gate_that_would_check_nothing_is_an_error(team):
    team.init(TRAIN, test="test.csv")
    team.configure('perturb = "numbers"')

    with pytest.raises(InputError, match="changes no tested row"):
        intentbench.gate(update=True)


def test_the_manuals_examples_hold(team, cli, capsys):
    page = "docs/scoring.md"
    printed = cli(*blocks(page, "sh")[0].split()[1:]).out
    exec(blocks(page, "python")[-1], {})
    assert "points lost" in capsys.readouterr().out
    team.write(TEST, "data/bot.csv")
    team.configure("\n".join(blocks(page, "toml")).replace("perturb", "model = 'words'\nperturb"))

    # The last column may differ with the release of scikit-learn.
    quoted = [line[:33] for line in blocks(page, "text")[0].splitlines()[:11]]
    assert [line in printed for line in quoted] == [True] * 11
    team.pytest("--ib-update").assert_outcomes(passed=2)
