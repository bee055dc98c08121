import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

import intentbench.models.neural
from intentbench.cli.app import main
from intentbench.core.errors import UnavailableError
from tests.repository import CI_VARIABLES

# `pytest -m benchmark` loads this file too, and must not need the `dev` extra.
with suppress(ModuleNotFoundError):
    from hypothesis import settings

    settings.register_profile(
        "seeded", derandomize=True, deadline=None, max_examples=50, database=None
    )
    settings.load_profile("seeded")

pytest.register_assert_rewrite("tests.models.contract")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of samples beside the checkout, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the samples in ../shared are absent")
    return SHARED


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Every test starts with an empty cache of its own."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("INTENTBENCH_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def outside_ci():
    with pytest.MonkeyPatch.context() as patch:
        for name in CI_VARIABLES:
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def mirror(shared, monkeypatch):
    """The public datasets, for a test that reads them."""
    monkeypatch.setenv("INTENTBENCH_MIRROR", str(shared / "data"))
    return shared / "data"


@pytest.fixture(scope="session")
def encoder():
    """The default encoder. A test that needs it skips where its weights cannot be had."""
    from intentbench.encoders.encoder import load_encoder

    try:
        load_encoder().embed(["hello"])
    except UnavailableError as error:
        pytest.skip(str(error))
    return load_encoder()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs the `intentbench` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes an intentbench.toml in a fresh working folder, and gives its registry."""
    from intentbench.registry.loading import load_registry

    monkeypatch.chdir(tmp_path)

    def write(toml):
        (tmp_path / "intentbench.toml").write_text(toml, encoding="utf-8")
        return load_registry()

    return write


@pytest.fixture
def without_torch(monkeypatch):
    """Imports the neural models afresh, as if torch were not installed."""
    # A fresh import rebinds this attribute, so it too must be put back.
    monkeypatch.delattr(intentbench.models, "neural")
    for name in [name for name in sys.modules if name.startswith("intentbench.models.neural")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
