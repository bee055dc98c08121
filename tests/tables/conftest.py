from tests.tables.paper import publish  # noqa: F401
