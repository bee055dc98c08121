"""Plants one-line bugs with mutmut, and fails unless the tests catch 90% of each part's.

python scripts/mutation.py [--max-children N]

`[tool.mutmut]` in pyproject.toml names the code and the tests. `mutmut show NAME` prints a
surviving bug.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

LEAST_CAUGHT = 0.9
MUTMUT = [sys.executable, "-m", "mutmut"]
# pytest starts once for each mutant, and a search for plugins costs more than most tests.
QUICK_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "tests.mutation"}
# A mutant belongs to the first part that its module starts with.
PARTS = {
    "pairs": "intentbench.splits.pairs.",
    "splits": "intentbench.splits.",
    "metrics": "intentbench.metrics.",
    "keys": "intentbench.engine.keys.",
    "gate": "intentbench.jobs.gate.",
    "judging": "intentbench.",
}


def check_paths() -> None:
    """mutmut passes over a pattern that matches nothing, which would leave moved code untried."""
    settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["tool"]["mutmut"]
    for pattern in settings["only_mutate"]:
        if not any(Path().glob(pattern)):
            sys.exit(f"pyproject.toml: {pattern} in only_mutate matches no file. Correct it.")


def run_mutmut(arguments: list[str]) -> dict[str, str]:
    """The outcome of each mutant, by its name."""
    # mutmut would keep outcomes that a change to a test's helpers has outdated.
    shutil.rmtree("mutants", ignore_errors=True)
    with TemporaryDirectory() as scratch:
        environment = os.environ | QUICK_PYTEST | {"TMPDIR": scratch}
        if subprocess.call([*MUTMUT, "run", *arguments], env=environment):
            sys.exit("mutmut did not finish. Its output above says why.")
    listing = subprocess.check_output([*MUTMUT, "results", "--all=true"], text=True)
    return dict(line.strip().split(": ") for line in listing.splitlines())


def main() -> None:
    check_paths()
    caught: dict[str, list[bool]] = defaultdict(list)
    for name, outcome in run_mutmut(sys.argv[1:]).items():
        part = next(part for part, prefix in PARTS.items() if name.startswith(prefix))
        # A time-out does not count, since a busy machine can cause one.
        caught[part].append(outcome == "killed")
        if outcome != "killed":
            print(f"{name}: {outcome}")
    shares = {part: sum(caught[part]) / max(len(caught[part]), 1) for part in PARTS}
    for part, share in shares.items():
        print(f"{part}: {sum(caught[part])} of {len(caught[part])} caught, {share:.1%}")
    if weak := [part for part, share in shares.items() if share < LEAST_CAUGHT]:
        sys.exit(f"Under {LEAST_CAUGHT:.0%} caught: {', '.join(weak)}. Read the survivors above.")


if __name__ == "__main__":
    main()
