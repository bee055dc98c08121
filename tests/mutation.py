"""A pytest plugin that makes a mutant quick to try. It can only let more of them survive."""

import os

from hypothesis import Phase, settings


def pytest_sessionstart(session):
    # Shrinking a failure takes seconds, and any failing example will do.
    phases = [Phase.explicit, Phase.generate]
    settings.register_profile("mutation", settings.default, max_examples=20, phases=phases)
    settings.load_profile("mutation")
    # Nearly every test reaches the splits and metrics, so a package's own tests stand for all.
    package = os.environ.get("MUTANT_UNDER_TEST", "").removeprefix("intentbench.").split(".")[0]
    tests = session.config.args
    tests[:] = [test for test in tests if test.startswith(f"tests/{package}/")] or tests
