"""Every file that can be made from the code without training a model."""

import json
import re

from intentbench.registry.loading import bundled_registry, generate_schema

from .api_page import api_page
from .commands_page import commands_page
from .fields_page import fields_page
from .markdown import read

SCHEMA = "intentbench/registry/intentbench.schema.json"
# A line of the README's results, whose last two cells are the targets `fast-NAME` and `best-NAME`.
_RESULT = re.compile(r"<!-- targets: (?P<name>[\w-]+) -->(?P<printed>.*\|)(?:[^|\n]*\|){2}$", re.M)


def generated_files() -> dict[str, str]:
    """What each file should hold, by its path in the checkout."""
    schema = generate_schema()
    return {
        SCHEMA: json.dumps(schema, indent=2) + "\n",
        "docs/fields.md": fields_page(schema),
        "docs/commands.md": commands_page(),
        "docs/api.md": api_page(),
        "README.md": _RESULT.sub(_measured, read("README.md")),
    }


def _measured(line: re.Match[str]) -> str:
    targets = [bundled_registry().targets[f"{model}-{line['name']}"] for model in ("fast", "best")]
    cells = [
        f"{100 * each.measured:.1f}" if each.split else f"{each.measured:g}" for each in targets
    ]
    return f"<!-- targets: {line['name']} -->{line['printed']} {' | '.join(cells)} |"
