import pytest

from intentbench.registry.loading import bundled_registry
from tests.models.contract import ModelContract


class TestTfidf(ModelContract):
    @pytest.fixture
    def entry(self):
        return bundled_registry().model("tfidf")
