"""A bundled model names each pretrained model by its commit, so its weights cannot change."""

import inspect
import json
import re
from pkgutil import resolve_name

import pytest

from intentbench.registry.loading import bundled_registry

REGISTRY = bundled_registry()
SETTINGS_THAT_NAME_WEIGHTS = re.compile("encoders?|weights|vectors")


@pytest.mark.parametrize("name", REGISTRY.models)
def test_every_download_is_pinned(name):
    entry = REGISTRY.model(name)
    try:
        parameters = inspect.signature(resolve_name(entry.import_path)).parameters
    except ModuleNotFoundError:
        parameters = {}  # Without its extra, only the entry's own settings can be checked.
    settings = {key: each.default for key, each in parameters.items()} | entry.settings

    named = [value for key, value in settings.items() if SETTINGS_THAT_NAME_WEIGHTS.fullmatch(key)]
    models = re.findall(r'"([^"]+/[^"]+)"', json.dumps(named, default=str))

    assert [each for each in models if not re.fullmatch(r".+@[0-9a-f]{40}", each)] == []


def test_setfit_loads_its_encoder_at_the_pinned_commit(monkeypatch):
    pytest.importorskip("setfit")
    from intentbench.models import setfit_model

    def load(name, *, revision=None, **_):
        raise LookupError(f"{name}@{revision}")

    monkeypatch.setattr(setfit_model, "weights_file", lambda *_: None)
    for module in ("sentence_transformers", "setfit.modeling"):
        monkeypatch.setattr(f"{module}.SentenceTransformer", load)

    with pytest.raises(LookupError, match=r"@[0-9a-f]{40}$"):
        setfit_model.SetFit().fit(["hello", "bye"], ["greet", "leave"], seed=0)
