import re
import subprocess
import sys

import pytest

from intentbench.registry.loading import bundled_registry

DESIGNED_METRICS = {
    *("accuracy", "macro_f1", "in_scope_accuracy", "oos_recall", "mcc"),
    *("max_mcc", "max_in_scope_accuracy", "auroc"),
}


def test_run_scores_the_bundled_bot_by_default(cli):
    [first], [second] = (cli("run", "--model", "tfidf", "--json").json["results"] for _ in "12")

    assert (first["data"], first["model"]) == ("example", "tfidf")
    assert (first["n_train"], first["n_test"]) == (225, 90)
    assert first["metrics"].keys() >= DESIGNED_METRICS
    assert (first["cached"], second["cached"]) == (False, True)
    assert first["fit_seconds"] == second["fit_seconds"] > 0
    assert f"{100 * first['metrics']['accuracy']:.1f}" in cli("run", "--model", "tfidf").out


def test_the_threshold_is_the_flags_or_else_the_entrys(cli, mirror):
    def metrics(*flags):
        outcome = cli("run", "curekart", "--model", "recorded-luis", "--json", *flags)
        return outcome.json["results"][0]["metrics"]

    assert metrics()["oos_recall"] == pytest.approx(0.2226, abs=1e-4)
    assert metrics("--threshold", 0.2)["oos_recall"] == pytest.approx(0.4805, abs=1e-4)
    assert metrics("--threshold", 0)["in_scope_accuracy"] == metrics()["accuracy"]


def test_show_counts_the_training_part(cli):
    shown = cli("show", "example", "--rows", "--json").json

    assert (shown["intents"], shown["utterances"], shown["out_of_scope"]) == (15, 210, 15)
    assert shown["test"][-1] == {"text": "is it going to snow", "intent": None}
    assert "train.csv:2" in cli("show", "example", "--rows").out


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("datasets", "nlue"),
        ("splits", "clinc150/kumar-1-shot/gfsid"),
        ("models", "recorded-bert"),
        ("tables", "qi2020/A3"),
    ],
)
def test_list(cli, kind, name):
    assert name in [entry["name"] for entry in cli("list", kind, "--json").json]
    assert name in cli("list", kind).out


def test_score_reads_any_systems_predictions(cli, tmp_path):
    file = tmp_path / "answers.csv"
    file.write_text("text,intent,predicted,confidence\na,zoo,zoo,0.3\nb,bank,zoo,0.9\n")

    metrics = cli("score", file, "--threshold", 0.5, "--json").json["metrics"]

    assert (metrics["accuracy"], metrics["in_scope_accuracy"], metrics["auroc"]) == (0.5, 0, None)
    assert "50.0" in cli("score", file).out


@pytest.mark.parametrize(
    ("style", "sign"),
    [
        ("plain", "should be 83.4"),
        ("Markdown", "|:--"),
        ("latex", r"\toprule"),
        ("csv", ",95.73,,"),
    ],
)
def test_table_formats(cli, style, sign):
    assert sign in cli("table", "qi2020/8", "--format", style).out


def test_a_kept_model_answers_as_it_was_trained_to(cli, tmp_path):
    for _ in range(2):
        assert cli("train", "example", "--model", "tfidf", "--out", tmp_path / "bot").status == 0

    [prediction] = cli("predict", tmp_path / "bot", "I forgot my password", "--json").json[
        "predictions"
    ]

    assert (prediction["text"], prediction["intent"]) == ("I forgot my password", "reset_password")
    assert "(out of scope)" in cli("predict", tmp_path / "bot", "zzz", "--threshold", 0.9).out
    (tmp_path / "bot" / "svm.npz").write_bytes(b"")
    assert "svm.npz: is missing or damaged" in cli("predict", tmp_path / "bot", "hi").err


def test_train_never_replaces_other_files(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    outcome = cli("train", "example", "--model", "tfidf", "--out", tmp_path)

    assert (outcome.status, (tmp_path / "notes.txt").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run clinc15", 2, 'Did you mean "clinc150"?'),
        ("run --model tfdif", 2, 'Did you mean "tfidf"?'),
        ("run example/full/dificult", 2, 'Did you mean "difficult"?'),
        ("run missing.csv", 2, "missing.csv: no such file"),
        ("run --threshold 50", 2, "from 0 to 1"),
        ("run --seeds 0", 2, "at least 1"),
        ("run --model tfidf --set c", 2, "c=VALUE"),
        ("run --model recorded-luis", 2, "no answers were recorded"),
        ("run --model needs-an-extra", 2, 'pip install ".[torch]"'),
        ("table qi2020/9", 2, "intentbench list tables"),
        ("table qi2020/8 --format latx", 2, 'Did you mean "latex"?'),
        ("predict nowhere hello", 2, "intentbench train"),
        ("show curekart", 3, "INTENTBENCH_MIRROR"),
        ("show banking77", 3, "does not have the pinned checksum"),
    ],
)
def test_errors_are_messages_with_the_designed_status(
    cli, project, tmp_path, monkeypatch, arguments, status, message
):
    project("[models.needs-an-extra]\nclass = 'not_installed:Model'\nextra = 'torch'")
    polyai = bundled_registry().repositories["polyai"]
    altered = tmp_path / polyai.github / polyai.revision / "banking_data/train.csv"
    altered.parent.mkdir(parents=True)
    altered.write_text("text,category\n")
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(tmp_path))

    outcome = cli(*arguments.split())

    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_help_leads_with_a_teams_commands_and_ends_with_the_papers(cli):
    commands = re.findall(r"(?m)^│ ([a-z]+) ", cli("--help").out)

    assert (commands[0], commands[-1]) == ("init", "table")
    assert commands.index("run") < commands.index("traffic") < commands.index("cache")


def test_everyday_models_are_listed_before_the_papers(cli, project):
    project("[models.mine]\nbase = 'bert-base'")

    everyday, papers = (
        set(re.findall(r"(?m)^[a-z][\w-]*", part))
        for part in cli("list", "models").out.split("The papers' models")
    )

    assert {"fast", "tfidf", "rasa-server", "llm", "mine"} <= everyday - papers
    assert {"bert-base", "nli-fsl", "recorded-luis"} <= papers - everyday
    assert cli("list", "models", "--json").json[0]["name"] == "fast"


@pytest.mark.parametrize("module", ["intentbench.cli.app", "intentbench.plugin.hooks"])
def test_starting_up_imports_nothing_heavy(module):
    check = f"import sys, {module}; print({{'numpy', 'pydantic', 'torch'}} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"
