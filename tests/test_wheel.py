"""The whole path of a team, from the wheel to a red check."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.project import CHECKOUT


@pytest.fixture
def scripts(tmp_path):
    """The commands of a fresh environment that has the wheel, and borrows its dependencies."""
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path]
    build += ["--no-isolation"] if find_spec("hatchling") else []
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    root = tmp_path / "environment"
    venv.create(root, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": str(root), "platbase": str(root)})
    install = ["--python", root, "install", "--no-deps", "--no-index", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    Path(paths["purelib"], "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return Path(paths["scripts"])


def test_a_real_bot_is_gated_from_the_wheel(shared, encoder, scripts, tmp_path):
    folder = tmp_path / "team"
    folder.mkdir()
    data = shutil.copyfile(shared / "formats/rasa-md/nlu.md", folder / "nlu.md")
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}

    def run(command, *arguments):
        return subprocess.run(
            [scripts / command, *arguments],
            cwd=folder,
            env=inherited,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )

    def gate(lines):
        data.write_text("\n".join(lines), "utf-8")
        return run("python", "-m", "pytest", "-m", "benchmark")

    running = run("python", "-c", "import intentbench; print(intentbench.__file__)").stdout
    assert Path(running.strip()).is_relative_to(scripts.parent)
    assert '"title": "intentbench.toml"' in run("intentbench", "schema").stdout
    assert run("intentbench", "init", "nlu.md").returncode == 0

    lines = data.read_text("utf-8").splitlines()
    assert gate(lines).returncode == 0

    lines.insert(lines.index("## intent:greet") + 1, "- a very good morning to you")
    assert gate(lines).returncode == 0

    # A stray heading hands the rest of one intent to another.
    at = lines.index("## intent:affirm") + 6
    lines.insert(at, "## intent:greet")
    red = gate(lines)
    assert red.returncode == 1
    first_moved = lines[at + 1].removeprefix("- ")
    assert f'nlu.md:{at + 2}: "{first_moved}" moved from' in red.stdout
