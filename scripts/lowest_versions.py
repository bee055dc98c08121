"""Writes pip constraints that hold each dependency at the lower bound in pyproject.toml.

Usage: python scripts/lowest_versions.py FILE

A resolver that only prefers low versions passes over a bound that conflicts with another, so that
bound is never tested. With exact versions, the conflict fails the install.
"""

import re
import sys
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
LOWER_BOUND = re.compile(r"([\w.-]+)[^;]*?>=\s*([\w.]+)")


def constraints() -> list[str]:
    project = tomllib.loads(PYPROJECT.read_text("utf-8"))["project"]
    core = project["dependencies"]
    if unbounded := [each for each in core if not LOWER_BOUND.match(each)]:
        sys.exit(f"{PYPROJECT}: give {', '.join(unbounded)} a lower bound, as in name>=1.2.")
    extras = [each for extra in project["optional-dependencies"].values() for each in extra]
    bounds = filter(None, map(LOWER_BOUND.match, [*core, *extras]))
    return sorted({f"{bound[1]}=={bound[2]}" for bound in bounds})


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(constraints()) + "\n", "utf-8")
