"""The `ib_` fixtures, in a team's own tests."""

from pathlib import Path

import pytest

from tests import toys
from tests.project import project  # noqa: F401
from tests.toy_models import TRAININGS

ROWS = toys.bot(count=6)


@pytest.fixture
def suite(project):  # noqa: F811
    project.write(ROWS)
    project.configure('[models.voter]\nclass = "tests.toy_models:WordVoter"')

    def run(gates="", **tests):
        project.configure(gates)
        arguments = "ib_bot" * ("ib_bot" in "".join(tests.values()))
        file = Path(f"test_{project.folder.name}.py")
        file.write_text(
            "".join(
                f"def test_{name}(ib_train, ib_assert_metric, {arguments}):\n    {body}\n"
                for name, body in tests.items()
            )
        )
        TRAININGS.clear()
        return project.pytest("--import-mode=importlib", marks="")

    return run


def test_the_gates_bot_is_trained_once_and_keeps_its_threshold(suite):
    result = suite(
        '[gates.bot]\ndata = "bot.csv"\nmodel = "voter"\nthreshold = 0.95',
        refuses='assert ib_bot("trackg").intent is None',
        answers='assert ib_train(threshold=0.5)("trackg") == ("track", 0.9)',
        wrong='assert ib_train("bot.csv", "voter")("trackg").intent == "book"',
    )

    result.assert_outcomes(passed=2, failed=1)
    assert len(TRAININGS) == 1


def test_a_metric_is_asserted_on_any_data(suite):
    test = '[("trackg", "track"), ("bookg", "track")]'

    result = suite(
        '[gates.bot]\ndata = "bot.csv"\nmodel = "words"',
        gate='assert ib_assert_metric("accuracy", at_least=1).folds == 5',
        at_level=f'ib_assert_metric("accuracy", test={test}, at_least=0.5, at_most=0.5)',
        own='ib_assert_metric("accuracy", "example", lambda text: None, at_most=0)',
        under=f'ib_assert_metric("accuracy", test={test}, at_least=0.51)',
        over=f'ib_assert_metric("accuracy", test={test}, at_most=0.49)',
        absent='ib_assert_metric("oos_recall", at_least=0)',
        misspelt='ib_assert_metric("acuracy", at_least=0)',
        unbounded='ib_assert_metric("accuracy")',
        percent='ib_assert_metric("accuracy", at_most=90)',
    )

    result.assert_outcomes(passed=3, failed=6)
    for said in (
        "accuracy is 50.00% on 2 in-scope rows, under 51.00%",
        "track -> book (1 of 2)",
        "cannot give oos_recall",
        'Did you mean "accuracy"',
        "as a fraction",
    ):
        assert said in result.stdout.str()


@pytest.mark.filterwarnings("ignore:.*also trained on")
@pytest.mark.parametrize(
    ("tested", "pasted", "passes"),
    [(4, 1, True), (4, 2, False), (40, 2, True), (39, 2, False), (40, 40, False)],
)
def test_a_test_set_that_was_pasted_into_training_fails(suite, project, tested, pasted, passes):  # noqa: F811
    test = toys.bot(("new", "other"))[:tested]
    # A repeated row is one utterance, however often it is tested.
    project.write([*test, test[0]], "test.csv")
    project.write([*ROWS, *test[:pasted]])

    result = suite(
        '[gates.bot]\ndata = "bot.csv"\nmodel = "words"',
        pasted='ib_assert_metric("accuracy", at_least=0, test="test.csv")',
    )

    result.assert_outcomes(passed=int(passes), failed=int(not passes))
    said = f"{pasted} of {tested} test utterances are also trained on"
    assert (said in result.stdout.str()) != passes


@pytest.mark.usefixtures("mirror")
def test_a_public_split_with_a_few_known_overlaps_passes(ib_assert_metric):
    with pytest.warns(UserWarning, match="also trained on"):
        summary = ib_assert_metric("accuracy", "snips", lambda text: None, at_least=0)

    assert len(summary.coverage.leaked) > 20


def test_another_test_set_does_not_put_the_gates_own_into_training(suite, project):  # noqa: F811
    project.write(ROWS, "data/train.csv")
    project.write(toys.utterances("new", 6), "data/test.csv")

    result = suite(
        '[gates.bot]\ndata = "data"\ntest = "data/test.csv"\nmodel = "words"',
        own='assert ib_assert_metric("accuracy", at_most=0, test=[("newg", "new")]).n_train == 36',
    )

    result.assert_outcomes(passed=1)


@pytest.mark.parametrize(
    ("gates", "advice"),
    [("", "intentbench init"), ("[gates]\na.data = 'bot.csv'\nb.data = 'bot.csv'", "gates (a, b)")],
)
def test_with_no_one_gate_the_bot_is_an_error_that_says_what_to_do(suite, gates, advice):
    result = suite(gates, asks='ib_bot("hello")')

    result.assert_outcomes(errors=1)
    assert advice in result.stdout.str()
