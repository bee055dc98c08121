"""Makes the parts of the manual that come from the code. `scripts/refresh_docs.py` writes them."""

from .generated import generated_files
from .markdown import CHECKOUT

TUTORIALS = ("docs/tutorial.md", "docs/tutorial-research.md")

__all__ = ["CHECKOUT", "TUTORIALS", "generated_files"]
