"""Makes the parts of the manual that come from the code. `scripts/refresh_docs.py` writes them."""

from .generated import generated_files
from .markdown import CHECKOUT

# The pages whose `sh` blocks are run, and whose quoted output comes from that run.
TUTORIALS = ("docs/tutorial.md", "docs/extending.md")

__all__ = ["CHECKOUT", "TUTORIALS", "generated_files"]
