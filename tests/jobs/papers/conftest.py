from tests.jobs.papers.paper import publish  # noqa: F401
