from collections import Counter
from dataclasses import dataclass

import pytest
from matplotlib.image import imread

import intentbench
from intentbench.core.rows import Answer, Row
from intentbench.data.outputs import Output
from intentbench.engine.evaluation import Evaluation, Trial
from intentbench.jobs.report.charts import Axis, Chart, Point, Series, export, is_figure
from intentbench.jobs.report.page import page_text
from intentbench.jobs.report.sections import model_section
from intentbench.jobs.report.study import learning_curve
from intentbench.metrics.summary import summarise
from intentbench.models.tfidf import Tfidf
from tests import toy_models, toys
from tests.jobs.report.pages import AWKWARD_MODEL, IN_MEMORY, MARKUP, SCRIPTS, Page

NO_PAPERS = ("--skip", "papers")


@dataclass
class Paid(toy_models.WordVoter):
    key: str = ""
    metered = True


def test_names_and_utterances_stay_text(awkward):
    for text in (MARKUP, AWKWARD_MODEL, *SCRIPTS, *SCRIPTS.values()):
        assert text in awkward.text
    assert (awkward.count("script"), awkward.count("img")) == (1, 0)
    # In the leaderboard, and in the legend and the numbers of two charts.
    assert awkward.text.count(AWKWARD_MODEL) >= 5


def test_an_arabic_name_does_not_turn_the_sentence_around_it(awkward):
    assert '</bdi> is in <bdi dir="auto">تتبع</bdi> 2 times' in awkward.html


def test_it_points_only_to_itself(awkward):
    ids = Counter(awkward.values("id"))
    links = {*awkward.values("href"), *awkward.values("xlink:href"), *awkward.values("src")}

    assert max(ids.values()) == 1
    assert links - {f"#{name}" for name in ids} == {"data:,"}
    assert "://" not in awkward.html


def test_plain_data_gets_all_but_a_verdict(awkward):
    assert "Gate" not in awkward.text
    for words in ("Confused pairs", "Recommended threshold", "Leaderboard"):
        assert words in awkward.text
    assert awkward.count("svg") == 6


def test_an_audit_without_its_encoder_says_so_and_keeps_the_exact_checks(awkward):
    assert "Labels were not checked. The encoder cannot be downloaded." in awkward.text
    assert "repeated duplicate warning 1" in awkward.text


def test_the_page_agrees_with_run_and_exports_its_figures(cli, tmp_path):
    out, figures = tmp_path / "new" / "page.html", tmp_path / "figures"
    arguments = ("--model", "tfidf", "--out", out, "--figures", figures, "--skip", "curves")
    written = cli("report", *arguments, *NO_PAPERS, "--json").json
    [run] = intentbench.run("example", "tfidf")
    advice = intentbench.recommend_threshold(run).recommended
    text = Page(out).text

    low, high = run.intervals["accuracy"]
    assert f"Accuracy {run.metrics['accuracy']:.1%} {100 * low:.1f}–{100 * high:.1f}" in text
    assert f"Recommended threshold for tfidf: {advice.threshold:g}," in text
    assert "No curve for tfidf. It was skipped" in text
    assert sorted(written["figures"]) == sorted(map(str, figures.iterdir()))
    assert Counter(path.suffix for path in figures.iterdir()) == {".svg": 3, ".png": 3, ".pdf": 3}


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_a_label_is_never_mathematics(tmp_path, suffix, start):
    series = [Series(AWKWARD_MODEL, [Point(1, 2)])]
    chart = Chart("c", AWKWARD_MODEL, "", Axis("x", log=True), Axis("y"), series)
    export(chart, Output(path := tmp_path / f"chart.{suffix}", reads=[]))
    assert is_figure(path.read_bytes())

    assert path.read_bytes().startswith(start)


def test_print_and_measurement_differ_without_colour(tmp_path):
    def ink_at_centre(*, printed):
        hidden = {"limits": (0, 2), "names": {0: ""}}
        series = [Series("", [Point(1, 1)], printed=printed)]
        chart = Chart("c", "", "", Axis("", **hidden), Axis("", **hidden), series)
        export(chart, Output(path, reads=[], is_earlier=is_figure))
        pixels = imread(path)
        rows, columns = (pixels[..., 2] - pixels[..., 0] > 0.4).nonzero()
        return pixels[round(rows.mean()), round(columns.mean()), :3].mean() < 0.9

    path = tmp_path / "chart.png"
    assert [ink_at_centre(printed=False), ink_at_centre(printed=True)] == [True, False]


def test_a_learning_curve_is_made_of_the_n_shot_runs(monkeypatch):
    registry = intentbench.load_registry()
    split = intentbench.load_split("example")
    [five_shot] = intentbench.run("example/5-shot", "tfidf")
    trained, fit = [], Tfidf.fit

    def counting(self, texts, intents, *, seed):
        trained.append(len(texts))
        fit(self, texts, intents, seed=seed)

    monkeypatch.setattr(Tfidf, "fit", counting)
    points = learning_curve("tfidf", registry.model("tfidf"), split, None).points

    assert [point.x for point in points] == [1, 2, 5, 10, 14]
    assert trained
    assert five_shot.n_train not in trained
    assert points[2].y == pytest.approx(100 * five_shot.metrics["accuracy"])


def test_recorded_answers_make_no_learning_curve(mirror):
    entry = intentbench.load_registry().model("recorded-luis")

    with pytest.raises(intentbench.IntentbenchError, match="no answers were recorded"):
        learning_curve("recorded-luis", entry, intentbench.load_split("sofmattress"), None)


def test_a_paid_model_trains_once_and_its_settings_stay_off_the_page(project, cli):
    project.configure('[models.paid]\nclass = "tests.jobs.report.test_page:Paid"')
    toy_models.TRAININGS.clear()
    cli("report", "--model", "paid", "--set", "key=hunter2", "--out", "page.html", *NO_PAPERS)
    page = Page("page.html")

    assert len(toy_models.TRAININGS) == 1
    assert page.text.count("It would take more paid queries.") == 3
    assert "hunter2" not in page.html


def test_a_large_bot_gives_a_small_page_that_says_what_it_cut(tmp_path):
    answers = [
        Answer(Row(f"{row} " * 200, f"intent{intent}"), f"intent{(intent + row % 2) % 1000}", 0.5)
        for intent in range(1000)
        for row in range(42)
    ]
    trial = Trial(0, answers, len(answers), 0, (), False, None)
    section = model_section(
        "bot", summarise(Evaluation("big.csv", "model", 0, [trial], 5)), "", IN_MEMORY
    )
    (tmp_path / "page.html").write_text(page_text([section]), encoding="utf-8")
    html = (tmp_path / "page.html").read_text(encoding="utf-8")

    assert len(html.encode()) < 2_000_000
    assert "holds the first 100 of 1,000 pairs" in html
    assert "holds the first 20 of 21 utterances" in html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bot.csv --out bot.csv", "bot.csv: is read by this command"),
        ("bot.csv --out .", "names a folder"),
        ("bot.csv --out bot.csv/page.html", "cannot write"),
        ("bot.csv lost.csv --out page.html", "lost.csv: no such file"),
        ("bot.csv --out page.html --model tfidff", 'Did you mean "tfidf"?'),
        ("bot.csv --out page.html --skip paper", 'Did you mean "papers"?'),
        ("bot.csv --out page.html --perturb typo", 'Did you mean "typos"?'),
        ("bot.csv --out page.html --max-wrong 5", "from 0 to 1"),
    ],
)
def test_bad_input_is_refused_before_any_training(project, cli, arguments, message):
    data = project.folder / project.write(toys.bot())
    before = data.read_bytes()
    outcome = cli("report", "--model", "crash", *arguments.split())

    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert data.read_bytes() == before
