from tests.processes import lab  # noqa: F401
