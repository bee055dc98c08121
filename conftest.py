import os
from pathlib import Path

pytest_plugins = ["pytester"]

PINNED_DATA = Path(__file__).resolve().parent.parent / "shared" / "data"
if PINNED_DATA.is_dir():
    os.environ.setdefault("INTENTBENCH_MIRROR", str(PINNED_DATA))
