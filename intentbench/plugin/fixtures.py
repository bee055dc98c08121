"""Fixtures for a team's own tests. Nothing is imported or read until a test asks for one."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from intentbench.metrics.summary import Summary
    from intentbench.plugin.workshop import TrainedBot, Workshop


@pytest.fixture(scope="session")
def _ib_workshop(pytestconfig: pytest.Config) -> "Iterator[Workshop]":
    from intentbench.plugin.workshop import Workshop

    workshop = Workshop(pytestconfig)
    yield workshop
    workshop.close()


@pytest.fixture(scope="session")
def ib_bot(_ib_workshop: "Workshop") -> "TrainedBot":
    """The bot of the project's gate, trained once: `ib_bot("where is my card").intent`."""
    return _ib_workshop.train()


@pytest.fixture(scope="session")
def ib_train(_ib_workshop: "Workshop") -> "Callable[..., TrainedBot]":
    """A function that trains a bot like `ib_bot`, for other data, another model or another gate."""
    return _ib_workshop.train


@pytest.fixture(scope="session")
def ib_assert_metric(_ib_workshop: "Workshop") -> "Callable[..., Summary]":
    """A function that asserts a score: `ib_assert_metric("accuracy", at_least=0.9)`."""
    return _ib_workshop.assert_metric
