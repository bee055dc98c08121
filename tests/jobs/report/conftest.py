import pytest

import intentbench
from intentbench.core.errors import UnavailableError
from intentbench.jobs.audit import opinions
from tests import toys
from tests.jobs.report.pages import AWKWARD_MODEL, Page, awkward_bot
from tests.project import project  # noqa: F401


def no_encoder(rows):
    raise UnavailableError("The encoder cannot be downloaded.")


@pytest.fixture(autouse=True)
def audit_without_encoder(monkeypatch):
    """The exact checks are enough to fill the page, and they need no weights."""
    monkeypatch.setattr(opinions, "second_opinions", no_encoder)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A page on a bot whose every name and utterance would like to be markup."""
    folder = tmp_path_factory.mktemp("awkward")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("INTENTBENCH_CACHE", str(folder / "cache"))
        patch.setattr(opinions, "second_opinions", no_encoder)
        variant = f"[models.'{AWKWARD_MODEL}']\nbase = 'words'\n"
        (folder / "intentbench.toml").write_text(toys.MODELS + variant, encoding="utf-8")
        data = toys.write_csv("bot.csv", awkward_bot())
        intentbench.write_report(data, ["words", AWKWARD_MODEL], out="page.html", skip=["papers"])
    return Page(folder / "page.html")
