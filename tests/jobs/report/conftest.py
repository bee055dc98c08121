import warnings
from contextlib import contextmanager

import pytest

import intentbench
from intentbench.core.errors import DataWarning, UnavailableError
from intentbench.jobs.audit import opinions
from intentbench.jobs.report.page import page_text
from intentbench.jobs.report.papers import papers_section
from tests import toys
from tests.jobs.report.pages import AWKWARD_MODEL, LONG_PATH, MARKUP, Page, awkward_bot
from tests.project import project  # noqa: F401


def no_encoder(*rows):
    raise UnavailableError("The encoder cannot be downloaded.")


@pytest.fixture(autouse=True)
def audit_without_encoder(monkeypatch):
    """The exact checks are enough to fill the page, and they need no weights."""
    monkeypatch.setattr(opinions, "second_opinions", no_encoder)


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing takes most of a small page's time. The charts' numbers are still listed."""
    monkeypatch.setattr("intentbench.jobs.report.page.inline_svg", lambda chart: "")


@contextmanager
def working_in(folder, toml=""):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        patch.chdir(folder)
        patch.setenv("INTENTBENCH_CACHE", str(folder / "cache"))
        patch.setattr(opinions, "second_opinions", no_encoder)
        (folder / "intentbench.toml").write_text(toys.MODELS + toml, encoding="utf-8")
        yield patch


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A page on a bot whose every name and utterance would like to be markup."""
    folder = tmp_path_factory.mktemp("awkward")
    with working_in(folder, f"[models.'{AWKWARD_MODEL}']\nbase = 'words'\n"):
        data = toys.write_csv("bot.csv", awkward_bot())
        models = ["words", AWKWARD_MODEL]
        intentbench.write_report(data, models, out="page.html", max_wrong=0.6, skip=["papers"])
    return Page(folder / "page.html")


@pytest.fixture(scope="session")
def two_gates(tmp_path_factory):
    """A page on a gate that passes, and then one that fails for many reasons and has a log."""
    folder = tmp_path_factory.mktemp("two_gates")
    intents = [f"topic{letter}" for letter in "abcdefghijklmnopqrst"]
    rows = toys.bot(intents, 10)
    messages = [f"{name}h {name}g {ending}" for name in intents for ending in ("now", MARKUP)]
    with working_in(folder):
        (folder / "log.txt").write_text("\n".join([*messages, messages[0]]), encoding="utf-8")
        intentbench.init(toys.write_csv("calm.csv", toys.bot()), name="calm", model="words")
        data = toys.write_csv(LONG_PATH, rows)
        intentbench.init(data, name="shop", model="words", traffic="log.txt")
        for source, target in zip(intents[:8], intents[8:], strict=False):
            rows = toys.relabelled(rows, toys.of(rows, source)[:8], target)
        toys.write_csv(LONG_PATH, rows)
        intentbench.write_report(out="page.html", skip=["papers", "curves", "audit", "robustness"])
    return Page(folder / "page.html")


@pytest.fixture(scope="session")
def papers(tmp_path_factory):
    """A page of the papers' printed figures and recorded runs, with nothing downloaded."""
    folder = tmp_path_factory.mktemp("papers")
    with working_in(folder) as patch:
        patch.setenv("INTENTBENCH_MIRROR", str(folder))
        text = page_text([papers_section(intentbench.load_registry())])
    (folder / "page.html").write_text(text, encoding="utf-8")
    return Page(folder / "page.html")
