"""Data and models as users hold them score as the same rows in a file do."""

import sys
import threading
from collections import defaultdict
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import intentbench
from intentbench import ReadOptions, Row
from intentbench.core.errors import DataWarning, InputError, ModelError
from tests import toys
from tests.test_docs import blocks

EXAMPLE = Path(__file__).parents[3] / "example"
TRAIN, TEST = (intentbench.load_split(EXAMPLE / f"{n}.csv").train for n in ("train", "test"))
ROWS = toys.bot(count=6)

pytestmark = pytest.mark.filterwarnings("ignore:.*no intent as out of scope")


def pairs(rows):
    return [(row.text, row.intent) for row in rows]


def frame(rows, columns=("text", "intent")):
    return pd.DataFrame(pairs(rows), columns=columns)


def by_intent(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row.intent].append(row.text)
    return groups


def dataset(rows):
    from datasets import ClassLabel, Dataset

    names = sorted({row.intent or "oos" for row in rows})
    labels = [names.index(row.intent or "oos") for row in rows]
    plain = Dataset.from_dict({"text": [row.text for row in rows], "label": labels})
    return plain.cast_column("label", ClassLabel(names=names)).shuffle(0).with_format("numpy")


SHAPES = {
    "pairs": pairs,
    "rows": list,
    "iterator": lambda rows: iter(pairs(rows)),
    "array": lambda rows: np.array(pairs(rows), dtype=object),
    "records": lambda rows: [{"label": i, "utterance": t} for t, i in pairs(rows)],
    "mapping": by_intent,
    "columns": lambda rows: dict(
        zip(("text", "intent"), zip(*pairs(rows), strict=True), strict=True)
    ),
    "frame": frame,
    "unnamed frame": lambda rows: pd.DataFrame(pairs(rows)),
    "busy frame": lambda rows: frame(rows, ["Query", "Category"]).assign(id=1.5)[::-1],
    "categorical frame": lambda rows: frame(rows).astype("category"),
    "dataset": dataset,
}


def score(*arguments, **options):
    [summary] = intentbench.run(*arguments, **options)
    # The order of rows moves the last digits of a sum.
    metrics = {name: each and round(each, 12) for name, each in summary.metrics.items()}
    return summary.n_train, summary.n_test, metrics


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_data_in_memory_scores_as_its_file_does(shape):
    in_files = score(EXAMPLE / "train.csv", toys.Words, test=EXAMPLE / "test.csv")

    assert score(shape(TRAIN), toys.Words, test=shape(TEST)) == in_files
    assert score(shape(TRAIN), toys.Words) == score(EXAMPLE / "train.csv", toys.Words)


def test_a_dataset_dict_brings_its_own_test_set():
    parts = intentbench.load_split("example").to_dataset_dict()

    assert score(parts, toys.Words) == score("example", toys.Words)
    assert score({"train": pairs(TRAIN), "test": TEST}, toys.Words) == score(parts, toys.Words)
    assert score(TRAIN, toys.Words, test=parts) == score("example", toys.Words)


def test_numbers_are_intents_as_a_file_spells_them():
    table = pd.DataFrame({"text": ["a", "b", "c"], "intent": [1, 2.0, None]})

    with pytest.warns(DataWarning, match="1 row with no intent as out of scope"):
        assert intentbench.load_split(table).train == [Row("a", "1"), Row("b", "2"), Row("c", None)]


def test_intents_that_are_named_like_columns_stay_intents():
    split = intentbench.load_split({"question": ["why", "how"], "topic": ["cats", "dogs"]})

    assert split.intents == ["question", "topic"]


def test_other_functions_take_it_too(tmp_path):
    table = frame([*ROWS, Row(ROWS[0].text, "cancel")], ["said", "meant"])
    named = {"options": ReadOptions(text_column="said", intent_column="meant")}

    [finding] = intentbench.audit(table, ignore=["suspect-label", "overlap"], **named)
    intentbench.convert(table, tmp_path / "bot.yml", **named)
    intentbench.train(table, tmp_path / "model", "tfidf", **named)
    skip = ["audit", "papers"]
    intentbench.write_report(table, toys.Words(), out=tmp_path / "page.html", skip=skip, **named)

    assert finding.places == ["<data>:37", "<data>:1"]
    assert len(intentbench.load_split(tmp_path / "bot.yml").train) == 37
    assert intentbench.predict(tmp_path / "model", "trackg")[0].intent == "track"
    assert "&lt;data&gt;" in (tmp_path / "page.html").read_text("utf-8")
    assert intentbench.score(frame(ROWS).assign(predicted="book"))["accuracy"] == pytest.approx(
        1 / 6
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (frame(ROWS, ["a", "intent"]), 'no "text" column, only "a", "intent"'),
        (frame(ROWS, ["text", "b"]), "intent_column="),
        ({"X": [row.text for row in ROWS], "y": [row.intent for row in ROWS]}, 'only "X", "y"'),
        (frame([]), "holds no rows"),
        (42, "is a int. Give a path"),
        ({"hello": "greet"}, "a list of that intent's texts"),
        ((["a", "b", "c"], ["x", "y", "z"]), r"zip\(texts, intents\)"),
        ([("a", "x"), "b"], r"<data>:2: is 'b', and not a \(text, intent\) pair"),
        (pd.Series(["a", "b"]), "not a .text, intent. pair"),
        ({"one": frame(ROWS), "two": frame(ROWS)}, 'none is called "train"'),
    ],
)
def test_a_wrong_object_says_what_was_expected(data, message):
    with pytest.raises(InputError, match=message):
        intentbench.run(data, toys.Words)


@pytest.mark.parametrize(
    "last", [LogisticRegression(), LinearSVC(random_state=0), SGDClassifier(random_state=0)]
)
def test_a_pipeline_scores_what_scikit_learn_says(last):
    pipeline = make_pipeline(TfidfVectorizer(), last)
    train, test = ([row for row in rows if row.intent] for rows in (TRAIN, TEST))

    [summary] = intentbench.run(frame(TRAIN), pipeline, test=frame(TEST))

    assert not hasattr(last, "classes_"), "the user's own object is left untrained"
    pipeline.fit(*zip(*pairs(train), strict=True))
    assert summary.metrics["accuracy"] == pipeline.score(*zip(*pairs(test), strict=True))
    assert summary.metrics["auroc"] != 0.5


def test_an_estimator_takes_the_runs_seed_and_settings():
    pipeline = make_pipeline(TfidfVectorizer(), SGDClassifier())

    first, again = (intentbench.run("example", pipeline, seeds=2)[0] for _ in range(2))
    blind = score("example", pipeline, settings={"tfidfvectorizer__max_features": np.int64(1)})

    assert first.metrics == again.metrics
    assert first.spread["calibration_error"] > 0
    assert blind[2]["accuracy"] < 0.2 < first.metrics["accuracy"]


class Memory:
    """It takes no seed, gives no confidence, and forgets nothing."""

    def __init__(self):
        self.known = {}

    def fit(self, texts, intents):
        self.known.update(zip(texts, intents, strict=True))

    def predict(self, texts):
        return np.array([self.known.get(text) for text in texts])


def test_no_fold_of_an_object_remembers_another():
    assert score(ROWS, Memory())[2]["accuracy"] == 0
    with pytest.warns(DataWarning, match="also trained on"):
        assert score(ROWS, Memory(), test=ROWS)[2]["accuracy"] == 1


def test_nor_does_an_object_that_a_factory_or_a_setting_shares():
    class Given(Memory):
        def __init__(self, known):
            self.known = known

    shared = Memory()

    assert score(ROWS, lambda: shared)[2]["accuracy"] == len(shared.known) == 0
    assert score(ROWS, Given, settings={"known": {}})[2]["accuracy"] == 0


def test_a_bot_that_is_already_trained_is_not_passed_off_as_cross_validated(cli, tmp_path):
    data = toys.write_csv(tmp_path / "bot.csv", ROWS)

    outcome = cli("run", data, "--model", f"{__name__}:chatty", "--json")

    assert "no row was held out from it" in outcome.err
    assert outcome.json["results"][0]["advice"] is None


def chatty(text=""):
    print("thinking")
    return "book"


def test_an_estimator_with_only_a_test_set_is_scored_if_it_is_frozen():
    fitted = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(["zz", "yy"], ["a", "b"])

    with pytest.raises(InputError, match=r"needs training data.*FrozenEstimator"):
        intentbench.run(None, fitted, test=TEST)
    assert score(None, FrozenEstimator(fitted), test=[("zz", "a")])[2]["accuracy"] == 1


@pytest.mark.parametrize(
    ("labels", "declared"),
    [
        (["a", "b", "out_of_scope"], ()),
        ([5, np.int64(7), "other"], ["other"]),
        ([*Enum("Intent", {"A": "a", "B": "b"}, type=str), None], ()),
    ],
)
def test_a_model_may_answer_with_the_labels_as_they_were_given(labels, declared):
    truth = dict(zip("xyz", labels, strict=True))
    options = ReadOptions(out_of_scope=declared)

    *_, metrics = score(None, lambda text: truth[text], test=truth.items(), options=options)

    assert (metrics["accuracy"], metrics["oos_recall"]) == (1, 1)


def test_an_object_that_cannot_be_copied_is_used_with_a_warning():
    model = toys.Words()
    model.lock = threading.Lock()

    with pytest.warns(DataWarning, match="cannot be copied"):
        assert score(ROWS, model) == score(ROWS, toys.Words)


def test_a_function_gives_an_intent_with_or_without_a_confidence():
    models = {"sure": lambda text: text.split()[0][:-1], "shy": lambda text: ("book", 0.2)}

    sure, shy = intentbench.run(None, models, test=pairs(ROWS), threshold=0.5)

    assert (sure.model, sure.n_train, sure.metrics["in_scope_accuracy"]) == ("sure", 0, 1)
    assert (shy.metrics["accuracy"], shy.metrics["in_scope_accuracy"]) == (1 / 6, 0)


def test_two_objects_of_one_class_are_two_results():
    with pytest.warns(DataWarning, match="is not trained here"):
        results = intentbench.run(
            ROWS, [lambda _: "book", lambda _: None, toys.Words(), toys.Words()]
        )

    assert [each.model for each in results] == ["<lambda>", "<lambda> 2", "Words", "Words 2"]
    assert [each.metrics["accuracy"] for each in results[:2]] == [1 / 6, 0]


class Short(Memory):
    def predict(self, texts):
        return ["book"]


class Single(Memory):
    def predict(self, text):
        return "book"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda text: ["book", "cancel"], "predicted a list.*intent's name"),
        (lambda text: ["book"], "predicted a list"),
        (lambda text: {"intent": "book", "confidence": 1}, "predicted a dict"),
        (lambda text: 3, "predicted a int"),
        (lambda text: ("book", 87), "confidence from 0 to 1"),
        (Short(), "gave 1 predictions for 36 texts"),
        (Single(), "gives a list with an answer for each"),
        (LogisticRegression(), "Put a vectoriser first"),
        (TfidfVectorizer(), "needs a `predict` method"),
        (42, "A model is a scikit-learn estimator"),
        ([], "No model was given"),
        ("models/mine.py", "module:name, such as mine:model"),
        ("nowhere:model", "cannot import nowhere:model"),
    ],
)
def test_a_wrong_model_says_what_was_expected(model, message):
    with pytest.raises((InputError, ModelError), match=message):
        intentbench.run(ROWS, model, test=ROWS)


MODULE = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

def make(max_iter=100):
    return make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=max_iter))

pipeline = make()

def answer(text, intent="track"):
    return intent
"""


def test_the_command_line_names_a_model_by_its_module(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("own_models.py").write_text(MODULE)
    data = toys.write_csv("bot.csv", ROWS[1:])

    def accuracy(name, *flags):
        outcome = cli("run", data, "--model", f"own_models:{name}", "--json", *flags)
        [result] = outcome.json["results"]
        assert not result["cached"]
        return result["metrics"]["accuracy"]

    assert accuracy("make") == accuracy("pipeline") == accuracy("pipeline") > 0.8
    assert (accuracy("answer"), accuracy("answer", "--set", "intent=book")) == (6 / 35, 5 / 35)
    assert cli("init", data, "--model", "own_models:pipeline").status == 0
    assert intentbench.gate().passed


def test_several_splits_give_their_mean_and_a_verdict_on_each_lead(cli):
    names = ["example", "example/2-shot"]
    flags = ("--model", "tfidf", "--model", "tests.toys:Words", "--seeds", 2)

    printed, document = cli("run", *names, *flags).out, cli("run", *names, *flags, "--json").json

    figures = [each["metrics"]["accuracy"] for each in document["results"]]
    assert [each["data"] for each in document["results"]] == [n for n in names for _ in "ab"]
    assert document["means"][1]["metrics"]["accuracy"] == pytest.approx(sum(figures[1::2]) / 2)
    assert [(each["data"], each["accuracy"]) for each in document["leads"]] == [
        (names[0], pytest.approx(abs(figures[0] - figures[1]))),
        (names[1], pytest.approx(abs(figures[2] - figures[3]))),
    ]
    assert " ".join(printed.split()).count("paired test, p") == 2
    assert "The mean of the 2 splits" in printed
    assert cli("run", *names, "--model", "tfidf", "--save", "never.json").status == 2


def test_a_mean_is_missing_where_one_split_lacks_the_metric():
    results = intentbench.run(["example", frame(ROWS)], toys.Words)

    assert results[0].metrics["oos_recall"] is not None
    assert results.means["Words"]["oos_recall"] is None


def test_results_are_a_data_frame_and_a_table_in_a_notebook():
    with pytest.warns(DataWarning, match="is not trained here"):
        results = intentbench.run(ROWS, {"<b>": toys.Words, "none": lambda _: None}, seeds=2)

    table, page = results.to_dataframe(), results._repr_html_()

    assert table.set_index("model")["accuracy"].to_dict() == {
        each.model: each.metrics["accuracy"] for each in results
    }
    assert list(table["accuracy_spread"]) == [each.spread["accuracy"] for each in results]
    assert ("<table>" in page, "&lt;b&gt;" in page, "<b>" in page) == (True, True, False)
    assert "beyond noise" in page


def test_a_score_from_training_data_alone_says_so(cli, tmp_path):
    def says_so(*arguments):
        printed = cli("run", *arguments, "--model", "tests.toys:Words").out
        return "intentbench traffic" in " ".join(printed.split())

    assert says_so(toys.write_csv(tmp_path / "bot.csv", ROWS))
    assert says_so("example", "--max-wrong", 0.5)
    assert not says_so("example")


def test_the_manuals_examples_run(monkeypatch, capsys):
    monkeypatch.chdir(EXAMPLE.parent)

    exec("\n".join(blocks("docs/extending.md", "python")), {})

    assert "Lead(data='<data>'" in capsys.readouterr().out
