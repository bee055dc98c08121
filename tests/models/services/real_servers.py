"""Entries for the servers that scripts/with-servers starts."""

import os

import pytest

from intentbench.registry.loading import bundled_registry

VARIABLES = {"rasa-server": "INTENTBENCH_RASA_URL", "llm": "INTENTBENCH_LLM_URL"}


def real_entry(model, **settings):
    if not (url := os.environ.get(VARIABLES[model])):
        pytest.skip(f"needs a real server at {VARIABLES[model]}; run under scripts/with-servers")
    return bundled_registry().model(model).with_settings({"url": url, **settings})
