"""Rewrites the parts of the manual that come from the code.

python scripts/refresh_docs.py                # everything
python scripts/refresh_docs.py --no-output    # all but the quoted output, which takes a minute

The quoted output comes from running the tutorials. That needs the `serve` extra, the default
encoder and the HINT3 dataset, which are downloaded if they are not at hand.
"""

import argparse
import os
from contextlib import chdir
from tempfile import TemporaryDirectory

from manual import CHECKOUT, TUTORIALS, generated_files, walkthrough


def refresh_quoted_output() -> None:
    outputs: dict[str, str] = {}
    for page in TUTORIALS:
        with TemporaryDirectory() as cache, TemporaryDirectory() as folder, chdir(folder):
            # With an empty cache, the output is that of a reader's first run.
            os.environ["INTENTBENCH_CACHE"] = cache
            outputs |= walkthrough.follow(walkthrough.steps(page))
    for page in ("README.md", *TUTORIALS):
        write(page, walkthrough.with_outputs(page, outputs))


def write(name: str, text: str) -> None:
    path = CHECKOUT / name
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        path.write_text(text, encoding="utf-8")
        print(f"Rewrote {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--no-output", action="store_true", help="Do not run the tutorials.")
    arguments = parser.parse_args()
    for name, text in generated_files().items():
        write(name, text)
    if not arguments.no_output:
        refresh_quoted_output()
