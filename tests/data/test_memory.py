"""A label that is missing from data in memory is never out of scope unnoticed."""

import numpy as np
import pandas as pd
import pytest

from intentbench.core.errors import DataWarning
from intentbench.data.memory import read_in_memory
from intentbench.registry.base import NO_OPTIONS


def read(data):
    return [(row.text, row.intent) for row in read_in_memory(data, NO_OPTIONS).train]


@pytest.mark.parametrize("missing", [float("nan"), np.float32("nan"), pd.NA], ids=repr)
@pytest.mark.parametrize(
    "shaped",
    [list, lambda pairs: [{"text": text, "intent": intent} for text, intent in pairs]],
    ids=["pairs", "records"],
)
def test_a_missing_intent_is_unlabelled_but_none_is_out_of_scope(shaped, missing):
    with pytest.warns(DataWarning, match="<data>:2: left out a row with no intent"):
        rows = read(shaped([("hi", "greet"), ("what", missing), ("rain", None)]))

    assert rows == [("hi", "greet"), ("rain", None)]


def test_a_dataset_says_that_its_nulls_are_out_of_scope():
    from datasets import Dataset

    with pytest.warns(DataWarning, match="took 1 row with no intent as out of scope"):
        read(Dataset.from_dict({"text": ["hi", "what"], "label": ["greet", None]}))


def test_intents_may_be_called_text_and_label():
    intents = {"text": ["text my mum", "send it"], "label": ["print a label", "tag it"]}
    columns = {"text": ["text my mum", "tag it"], "label": ["message", "tag"]}

    assert read(intents) == [(text, name) for name, texts in intents.items() for text in texts]
    assert read(columns) == [("text my mum", "message"), ("tag it", "tag")]
