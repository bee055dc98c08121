"""Users' messages reach neither the baseline nor CI's output, unless someone asks for them."""

import warnings

import pytest

import intentbench
from intentbench.core.errors import DataWarning, UnavailableError, quoted
from intentbench.core.rows import Row
from tests.toys import Words, bot, of, without

ROWS = [*bot(), Row("cashback", "refund")]
SHEET = [Row(f"{row.text} secret", row.intent) for row in without(bot(count=28), ROWS)]
LOG = [*(row.text for row in SHEET), *(f"cashback secret{'!' * n}" for n in range(8))]
HARMED = [*without(bot(), of(ROWS, "track")[1:]), Row("cashback", "cancel")]


@pytest.fixture
def outputs(project, cli, monkeypatch):
    """All that a failing gate writes, through both interfaces."""
    (project.folder / "log.txt").write_text("\n".join(LOG))
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    def outputs(rows, model="words", show=False):
        project.init(ROWS, test=project.write(SHEET, "sheet.csv"), traffic="log.txt")
        project.config.write_text(project.config.read_text().replace("toys:Words", f"{model}"))
        project.write(rows)
        ours = cli(
            "gate", "--json", "--summary", "a.md", "--junitxml", "a.xml", *["--show-text"] * show
        )
        theirs = project.pytest(
            "--ib-summary", "b.md", "--junitxml", "b.xml", *["--ib-show-text"] * show
        )
        assert ours.status != 0
        files = [(project.folder / name).read_text() for name in ("a.md", "a.xml", "b.md", "b.xml")]
        return [ours.out + ours.err, theirs.stdout.str() + theirs.stderr.str(), *files]

    return outputs


def test_places_are_given_for_test_rows_and_messages(project, outputs):
    for text in outputs(HARMED, "toys:Words"):
        assert ("secret" in text, "sheet.csv:" in text, "log.txt:" in text) == (False, True, True)
    intentbench.gate(update=True)
    assert "secret" not in project.baseline.read_text()


def test_the_text_is_given_on_request(outputs):
    for text in outputs(HARMED, "toys:Words", show=True):
        assert "cashback secret" in text


def test_test_rows_that_leak_are_not_quoted(outputs):
    for text in outputs(ROWS + SHEET, "toys:Words"):
        assert ("secret" in text, "are now trained on" in text) == (False, True)


class Grumbling(Words):
    def predict(self, texts):
        warnings.warn(f"It was cut: {quoted(texts[0])}.", DataWarning, stacklevel=1)
        return super().predict(texts)


class Failing(Words):
    def predict(self, texts):
        raise UnavailableError(f"The service said: no answer to {texts[0]}")


@pytest.mark.parametrize("model", ["Grumbling", "Failing"])
def test_a_models_warnings_and_errors_give_places_too(outputs, model):
    for text in outputs(HARMED, f"jobs.gate.test_privacy:{model}"):
        assert ("secret" in text, "text at" in " ".join(text.split())) == (False, True)


class Echoing(Words):
    def predict(self, texts):
        return [f"Sorry, I did not get: {text}" for text in texts]


def test_an_answer_that_echoes_the_message_is_masked(project, outputs):
    assert not any("secret" in text for text in outputs(ROWS, "jobs.gate.test_privacy:Echoing"))
    intentbench.gate(update=True)
    assert "secret" not in project.baseline.read_text()


@pytest.mark.parametrize(
    "damage", [lambda text: f"{text}book,a secret wish\n", lambda text: text.partition("\n")[2]]
)
def test_a_message_in_the_place_of_a_label_or_header_is_masked(project, cli, damage):
    project.init(ROWS, test=project.write(SHEET, "sheet.csv"))
    sheet = project.folder / "sheet.csv"
    sheet.write_text(damage(sheet.read_text()))

    outcome = cli("gate", "--update")

    assert "sheet.csv:" in outcome.out + outcome.err
    assert "secret" not in outcome.out + outcome.err + project.baseline.read_text()
    assert "--text-column" not in outcome.err
