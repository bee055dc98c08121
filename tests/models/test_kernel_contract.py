import pytest

from intentbench.registry.loading import bundled_registry
from tests.models.contract import ModelContract


class TestFast(ModelContract):
    @pytest.fixture
    def entry(self, encoder):
        return bundled_registry().model("fast")
