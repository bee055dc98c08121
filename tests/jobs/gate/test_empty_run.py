"""A run that asks for gates and runs none says why."""

import pytest

from tests.toys import bot

COSTLY_FLOOR = '[floors.big]\nmodel = "words"\nsplit = "example"\nminimum = 0.0\ntier = "full"'


def explanation(result):
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    return result.stdout.str().partition("= intentbench =")[2]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-k", "nothing"], '-k "nothing"'),
        (["--deselect", "intentbench.toml"], '--deselect "intentbench.toml"'),
        (["--ignore", "intentbench.toml"], '--ignore "intentbench.toml"'),
        (["-m", "benchmark and slow"], '-m "benchmark and slow"'),
        (["elsewhere"], "No case was found in elsewhere"),
    ],
    ids=str,
)
def test_the_option_that_left_the_gate_out_is_named(project, flags, cause):
    project.init(bot())
    (project.folder / "elsewhere").mkdir()

    said = explanation(project.pytest(*flags))

    assert (cause in said, "intentbench init" in said) == (True, False)


def test_last_failed_after_an_ordinary_test_failed(project):
    project.init(bot())
    (project.folder / "test_a_failure.py").write_text("def test_it(): assert False")
    # Under tox, all runs would share one record of failures.
    flags = ("--import-mode=importlib", "-o", "cache_dir=.pytest_cache")
    assert project.pytest(*flags, marks="").ret == 1

    said = explanation(project.pytest(*flags, "--lf"))

    assert ("--lf keeps only" in said, "intentbench init" in said) == (True, False)


@pytest.mark.parametrize("flags", [[], ["-n", "1"]], ids=str)
def test_the_tier_that_holds_the_cases_is_named(project, flags):
    project.configure(COSTLY_FLOOR)

    assert "Add --ib-tier full" in explanation(project.pytest(*flags))


def test_init_is_advised_only_where_there_is_no_gate(project):
    assert "has no gate, floor or target" in explanation(project.pytest())
    project.config.unlink()
    assert "`intentbench init DATA` writes one" in explanation(project.pytest())
