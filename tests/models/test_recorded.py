"""A replay cannot learn a toy bot, so its contract is checked on the splits that it recorded."""

import pytest

import intentbench
from intentbench.core.errors import InputError
from intentbench.models.handle import ModelHandle
from intentbench.registry.loading import bundled_registry

RECORDED = [name for name in bundled_registry().models if name.startswith("recorded-")]


@pytest.mark.parametrize("name", RECORDED)
def test_it_answers_each_test_row_and_nothing_else(mirror, name):
    split = intentbench.load_split("powerplay11/subset")
    model = ModelHandle(name, bundled_registry().model(name))
    model.fit(split, seed=0)
    texts = [row.text for row in split.test]

    predictions = model.predict(texts)

    assert {each.intent for each in predictions} <= {*split.intents, None}
    assert model.predict(texts[99::-1]) == predictions[99::-1]
    with pytest.raises(InputError, match="No answer was recorded"):
        model.predict(["a text that nobody asked"])
