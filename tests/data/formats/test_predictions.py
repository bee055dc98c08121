import csv

import pytest

from intentbench.core.errors import DataWarning, InputError
from intentbench.data.formats.predictions import read_answers, read_predictions
from intentbench.registry.base import ReadOptions

HEADER = "text;intent;predicted;confidence\n"
ANSWERS = [("hi", "greet", "bye", 0.35), ("eh", None, "greet", 0.2), ("ciao", "bye", None, 0.0)]


def answers(path, **options):
    return [
        (answer.row.text, answer.row.intent, answer.predicted, answer.confidence)
        for answer in read_answers(path, ReadOptions(**options))
    ]


@pytest.mark.parametrize(
    "content",
    [
        "text,intent,predicted,confidence\nhi,greet,bye,0.35\neh,,greet,.2\nciao,bye,,0\n",
        "Run 7\nConfidence;PREDICTED;Text;Intent\n0,35;bye;hi;greet\n2e-1;greet;eh;oos\n;;ciao;bye",
        f"{HEADER}hi;greet;bye;35%\neh;;greet;20,0\xa0%\nciao;bye;;0%\n",
        "sentence,label,predicted_node,predicted_node_score\nhi,greet,bye,0.35\n"
        "eh,NO_NODES_DETECTED,greet,0.2\nciao,bye,NO_NODES_DETECTED,0.0\n",
        [dict(zip(HEADER.strip().split(";"), answer, strict=True)) for answer in ANSWERS],
    ],
)
def test_predictions_as_people_save_them(write, content):
    assert answers(write("predictions", content)) == ANSWERS


def test_a_workbook_of_predictions(write_xlsx):
    assert answers(write_xlsx(run=[HEADER.strip().split(";"), *ANSWERS])) == ANSWERS


def test_without_a_confidence_column_every_confidence_is_one(write):
    path = write("p.csv", "text,intent,predicted\nhi,other,a\n")
    assert answers(path, out_of_scope=["other"]) == [("hi", None, "a", 1.0)]


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "", "n/a", "1,000.5", "#DIV/0!"])
def test_a_confidence_that_is_no_finite_number_is_an_error(write, cell):
    with pytest.raises(InputError, match=r"p\.csv:3: the confidence .* is not a finite number"):
        answers(write("p.csv", f"{HEADER}hi;a;a;1\nho;a;a;{cell}\n"))


@pytest.mark.parametrize(
    ("content", "message", "confidence"),
    [
        (f"{HEADER}hi;a;a;85\n", r"p\.csv:2: .*not between 0 and 1", 85),
        ("text,intent,predicted,confidense\nhi,a,a,0.5\n", 'Did you mean "confidense"', 1),
    ],
)
def test_a_doubtful_confidence_warns(write, content, message, confidence):
    with pytest.warns(DataWarning, match=message):
        assert answers(write("p.csv", content)) == [("hi", "a", "a", confidence)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,intent\nhi,a\n", 'no "predicted" column; its columns are "text", "intent"'),
        ("text,predicted\nhi,a\n", "--intent-column"),
        ("text,predicted,confidence\nhi,a,1\nho,b,0.5\nhu,c,1\n", "--intent-column"),
        (HEADER, "holds no predictions"),
        (f"{HEADER}hi;a;a;0,5\nTotal;;;0,5\n", r"p\.csv:3: looks like a row of totals"),
        ("nlu:\n- intent: a\n", "is not a table"),
    ],
)
def test_a_table_that_cannot_be_scored_is_an_error(write, content, message):
    with pytest.raises(InputError, match=message):
        answers(write("p.csv", content))


def test_every_row_of_hint3_is_kept_in_order(shared):
    paths = list(shared.glob("data/hellohaptik/HINT3/*/preds/*.csv"))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            published = [
                (*(None if name == "NO_NODES_DETECTED" else name for name in names), float(score))
                for _, *names, score in list(csv.reader(file))[1:]
            ]
        assert [answer[1:] for answer in answers(path)] == published


def rasa_result(intent, guess):
    return [
        {"text": "hi", "intent": intent, "intent_prediction": {"name": guess, "confidence": 0.9}}
    ]


def test_rasas_results_are_scored_whole(write):
    wrong = write("results/intent_errors.json", rasa_result("a", "nlu_fallback"))
    with pytest.raises(InputError, match=r"only the wrong answers.*--successes"):
        read_predictions(wrong.parent)
    right = write("results/intent_successes.json", rasa_result("a", "a"))
    both = read_predictions(right.parent)
    assert [(each.predicted, each.confidence) for each in both] == [("a", 0.9), (None, 0.9)]
    with pytest.warns(DataWarning, match="together"):
        assert read_predictions(right) == both
