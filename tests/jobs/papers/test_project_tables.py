"""A project's tables under `pytest -m benchmark`, and on the HTML page."""

import re
from pathlib import Path

import pytest

import intentbench
from intentbench.jobs.report.papers import papers_section
from tests.jobs.papers.paper import TRAINED, column, remark
from tests.parrot import dataset, scoring

READER = """
from pathlib import Path

class Reader:
    def fit(self, texts, intents, *, seed):
        self.answer = Path("answer.txt").read_text()

    def predict(self, texts):
        return [(self.answer or text.split()[1], 1.0) for text in texts]
"""


@pytest.fixture
def benchmark_run(capsys):
    def run(*flags):
        status = pytest.main(["-m", "benchmark", "--assert=plain", *flags])
        return status, capsys.readouterr().out

    return run


def test_a_wrong_figure_is_red_from_a_cold_cache_and_the_right_one_green(publish, benchmark_run):
    systems = TRAINED.replace("parrot", "tfidf")
    publish("", {column("example/2-shot"): 99}, systems=systems)
    status, out = benchmark_run()
    [cell] = intentbench.table("toy/1")
    assert (status, cell.status) == (1, "differs")
    assert f"measured {cell.measured:.2f}, printed 99" in out

    publish("", {column("example/2-shot"): cell.measured}, systems=systems, others=", them = [1]")
    status, out = benchmark_run()

    assert status == 0
    assert '1 cell of "them"' in out


def test_a_users_model_is_trained_afresh(publish, benchmark_run):
    entries = dataset("a", scoring(100)) + "[models.reader]\nclass = 'answer_reader:Reader'\n"
    Path("answer_reader.py").write_text(READER)
    publish(entries, {column("a"): 100}, systems=TRAINED.replace("parrot", "reader"))
    statuses = []

    for answer in ("", "zoo"):
        Path("answer.txt").write_text(answer)
        statuses.append(benchmark_run()[0])

    assert statuses == [0, 1]


def test_a_cell_that_is_too_costly_fails_until_its_tier_is_chosen(publish, benchmark_run):
    fields = {"model": "minutes.'a/full' = 31", "table": remark("a")}
    publish(dataset("a", scoring(60)), {column("a"): 90}, **fields)

    status, out = benchmark_run("--ib-tier", "standard")

    assert (status, "was not checked" in out) == (1, True)
    assert benchmark_run("--ib-tier", "full")[0] == 0


@pytest.mark.parametrize(("split", "status"), [("curekart", 1), ("example/nothing", 2)])
def test_a_cell_that_cannot_be_had_never_skips(publish, benchmark_run, monkeypatch, split, status):
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(Path.cwd()))
    publish("", {column(split): 90})

    assert benchmark_run()[0] == status


@pytest.mark.parametrize("printed", [{}, {column("a/nothing"): 1, column("a"): 60}])
def test_the_page_survives_a_broken_table(publish, monkeypatch, printed):
    registry = publish(dataset("a", scoring(60)), printed).table.registry
    monkeypatch.setattr("intentbench.jobs.report.papers.redraw_figures", lambda _: {"toy": []})
    for name in set(registry.tables) - {"toy/1"}:
        del registry.tables[name]

    html = papers_section(registry).html

    assert "Toys" in html
    assert ("has no part" in html) is bool(printed)


@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["in-process", "xdist"])
def test_pytests_page_has_the_projects_paper_under_its_name(publish, benchmark_run, workers):
    publish("", {column("example/2-shot"): 99}, systems=TRAINED.replace("parrot", "tfidf"))
    toml, citation = Path("intentbench.toml"), "Lee, Kim and Park 2026, Toys, and more toys"
    toml.write_text(toml.read_text().replace('"A toy"', f'"{citation}"'))

    benchmark_run("--ib-report", "page.html", *workers)

    html = Path("page.html").read_text(encoding="utf-8")
    assert re.findall(r'<h3 id="papers[^>]*>([^<]*)', html) == ["Lee, Kim and Park 2026"]
    assert 'id="table-toy-1"' in html
