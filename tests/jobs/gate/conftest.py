import pytest

from tests.project import project  # noqa: F401
from tests.repository import Repository
from tests.toys import bot


@pytest.fixture
def repository(project):  # noqa: F811
    """A gate on tfidf that is committed on `main`, with the branch `edit` checked out."""
    repository = Repository.create(project.folder)
    project.init(bot(), "tfidf")
    repository.commit()
    repository.branch("edit")
    return repository
