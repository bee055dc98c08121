import csv
import re
from collections import Counter

import pytest

import intentbench
from intentbench.core.rows import Answer, Row
from intentbench.engine.cache import Provenance
from intentbench.engine.evaluation import Trial
from intentbench.engine.keys import settings_digest
from intentbench.engine.recorded_runs import Recordings
from intentbench.jobs.report.page import page_text
from intentbench.jobs.report.papers import papers_section
from tests import toys
from tests.jobs.report.pages import Page

REGISTRY = intentbench.load_registry()


def points(section, figure, system, *, printed):
    [chart] = [each for each in section.charts if each.name == figure]
    alike = [each for each in chart.series if (each.name, each.printed) == (system, printed)]
    return {point.x: point.y for series in alike for point in series.points}


def record_half_right(model, split):
    provenance = Provenance(
        model=model,
        model_class="",
        settings_digest=settings_digest(REGISTRY.model(model)),
        seed=0,
        packages={},
        details={},
    )
    answers = [Answer(Row("", gold), guess, 1) for gold in "ab" for guess in "ab"]
    Recordings(REGISTRY, model, REGISTRY.split_name(split)).add(
        Trial(0, answers, 4, 120, (), False, provenance)
    )


@pytest.fixture(autouse=True)
def no_shipped_runs(monkeypatch, tmp_path, no_drawing):
    monkeypatch.setattr("intentbench.engine.recorded_runs.bundled", lambda name: tmp_path)


def test_print_stands_beside_the_rescored_figures(mirror, tmp_path):
    section = papers_section(REGISTRY)
    (tmp_path / "page.html").write_text(page_text([section]), encoding="utf-8")
    page = Page(tmp_path / "page.html")

    assert "54.6 / 55.01 erratum a should be 55.01" in page.text
    cells = sum(len(row) for table in REGISTRY.tables.values() for row in table.printed.values())
    assert section.html.count('<td class="number">') == cells
    assert len(section.charts) == 5
    sweep = points(section, "qi2020-figure-3", "dialogflow", printed=False)
    assert len(sweep) == 9
    assert sweep[0.1] == pytest.approx(73.1, abs=0.1)
    assert points(section, "qi2020-figure-3", "watson-enhanced", printed=True) == {0.1: 74.0}
    assert points(section, "qi2020-figure-3", "watson-enhanced", printed=False) == {}


def test_every_score_is_shown_with_the_digits_that_the_paper_prints(papers, shared):
    for paper in ("qi2020", "kumar2022"):
        with (shared / "papers" / f"{paper}.csv").open(encoding="utf-8") as file:
            cells = list(csv.reader(file))[1:]
        for table in {cell[0] for cell in cells}:
            html = papers.html.partition(f'id="table-{paper}-{table}"')[2].partition("</details")[0]
            shown = Counter(re.findall(r'<td class="number">([\d.]+)', html))
            printed = [c[-1] for c in cells if c[0] == table and "minutes" not in c[-2]]
            scores = Counter(each if "." in each else f"{each}.0" for each in printed)
            assert not scores - shown, table


def test_a_verdict_on_a_cell_follows_from_the_gap_and_tolerance_in_it(papers):
    outcomes = "reproduced|differs|stand-in differs|stand-in"
    cell = rf"([\d.]+) / ([\d.]+) ({outcomes})[ a-z]* gap ([\d.]+), tolerance ([\d.]+)"
    cells = re.findall(cell, papers.text)

    assert {status for _, _, status, _, _ in cells} == set(outcomes.split("|"))
    assert len(cells) == len(re.findall(rf"/ [\d.]+ ({outcomes})", papers.text))
    for printed, measured, status, gap, tolerance in cells:
        assert float(gap) == pytest.approx(abs(float(printed) - float(measured)), abs=0.011)
        assert (float(gap) <= float(tolerance)) is not status.endswith("differs")
    misses = sum(status.endswith("differs") for _, _, status, _, _ in cells)
    assert f"and differ from {misses}," in papers.text


def test_a_best_score_is_listed_under_no_threshold(papers):
    numbers = papers.part('id="qi2020-figure-4"', "</figure>")
    places = re.findall(r"printed (\S+) →", numbers)

    assert len(places) > 5
    assert set(places) == {"best"}


def test_the_papers_are_judged_only_on_request(project, cli, monkeypatch):
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(project.folder))
    quick = project.write(toys.bot()), "--model=words", "--skip=curves", "--skip=robustness"
    cli("report", *quick, "--out", "plain.html")
    cli("report", *quick, "--out", "asked.html", "--papers")

    assert "The papers" not in Page("plain.html").text
    assert "Qi et al. 2020" in Page("asked.html").section("papers")


def test_recorded_runs_are_drawn_though_no_download_can_be_had(monkeypatch, tmp_path):
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(tmp_path))
    record_half_right("sman", "clinc150/kumar-5-shot-novel-10/fsid")
    record_half_right("distilbert", "clinc150")
    section = papers_section(REGISTRY)

    assert section.html.count("Some cells could not be rescored") == 1
    assert "30 unavailable" in section.html
    assert points(section, "kumar2022-figure-2", "sman", printed=False) == {10: 50}
    assert points(section, "kumar2022-figure-2", "sman", printed=True) == {50: 68.13}
    assert "Not measured: protobert, dnnc, nli-fsl. Measured with a stand-in: sman." in section.html
    assert points(section, "qi2020-figure-2", "distilbert", printed=False) == {2: 50}
    assert points(section, "qi2020-figure-2", "distilbert", printed=True) == {35.98: 96.3}
