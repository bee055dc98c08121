"""The confidence that comes with an answer of "out of scope" is high or low by convention."""

import pytest

import intentbench

INSIDE = ["a,zoo,zoo,0.9", "b,bank,bank,0.6", "c,zoo,zoo,0"]


@pytest.fixture
def scored(tmp_path):
    def score(lines):
        file = tmp_path / "answers.csv"
        file.write_text("\n".join(["text,intent,predicted,confidence", *lines]))
        return intentbench.score(file, 0.5)

    return score


@pytest.mark.parametrize("confidence", [0, 0.05, 0.95, 1])
def test_a_perfect_bot_separates_perfectly(scored, confidence):
    assert scored([*INSIDE, f"x,,,{confidence}", f"y,,,{confidence}"])["auroc"] == 1


def test_refusing_an_in_scope_row_counts_against_the_bot_however_sure_it_is(scored):
    metrics = scored(["a,zoo,zoo,0.9", "b,zoo,,0.99", "x,,zoo,0.5", "y,,,0.99"])

    # Of the four pairs, "a" wins both, and "b" loses to "x" and ties with "y".
    assert metrics["auroc"] == pytest.approx(2.5 / 4)


def test_only_calibration_reads_the_confidence_of_a_refusal(scored):
    sure, unsure = (
        scored([*INSIDE, f"d,zoo,,{each}", "x,,zoo,0.7", f"y,,,{each}"]) for each in (0.99, 0.2)
    )

    assert [metric for metric in sure if sure[metric] != unsure[metric]] == ["calibration_error"]
    assert sure["calibration_error"] > unsure["calibration_error"]
