from tests.gate.project import project  # noqa: F401
