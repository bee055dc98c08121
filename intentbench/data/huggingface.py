"""Converts between rows and Hugging Face `datasets`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from intentbench.core.errors import InputError, UnavailableError
from intentbench.core.rows import Row
from intentbench.registry.datasets import Origin
from intentbench.support.cache import cache_folder

if TYPE_CHECKING:
    from datasets import DatasetDict


def read_huggingface(source: Origin, split: str) -> list[Row]:
    """One split of a dataset on the Hub, or in a folder that `datasets` can load."""
    import datasets

    name = str(source.huggingface)
    local = source.folder / name
    try:
        table = datasets.load_dataset(
            str(local) if local.is_dir() else name,
            source.huggingface_config,
            split=split,
            revision=source.revision,
            cache_dir=str(cache_folder("datasets", "huggingface")),
        )
    except ValueError as error:
        raise InputError(f"{name}: {error} Correct the entry in {source.file}.") from error
    except Exception as error:  # The Hub's client has no common base for its network errors.
        raise UnavailableError(
            f"Cannot load the Hugging Face dataset {name}: {error} "
            "Check its name, the connection and HF_TOKEN."
        ) from error
    columns = table.column_names
    text = _column(name, columns, "text_column", source.text_column, ("text", "utterance"))
    intent = _column(name, columns, "intent_column", source.intent_column, ("intent", "label"))
    labels = list(table[intent])
    if isinstance(feature := table.features[intent], datasets.ClassLabel):
        labels = [None if label in {None, -1} else feature.int2str(label) for label in labels]
    return [
        Row(str(utterance), None if label is None else str(label), f"{name}#{split}", number)
        for number, (utterance, label) in enumerate(zip(table[text], labels, strict=True), 1)
        if utterance is not None
    ]


def to_dataset_dict(parts: Mapping[str, Sequence[Row]]) -> "DatasetDict":
    """The parts as a `DatasetDict` with the columns `text` and `intent`. Out of scope is null."""
    from datasets import Dataset, DatasetDict, Features, Value

    features = Features({"text": Value("string"), "intent": Value("string")})
    return DatasetDict(
        {
            part: Dataset.from_dict(
                {"text": [row.text for row in rows], "intent": [row.intent for row in rows]},
                features=features,
            )
            for part, rows in parts.items()
        }
    )


def _column(
    dataset: str, columns: list[str], field: str, given: str | int | None, usual: Sequence[str]
) -> str:
    wanted = usual if given is None else [str(given)]
    for column in wanted:
        if column in columns:
            return column
    raise InputError(
        f'{dataset}: has no column "{wanted[0]}". Set "{field}" to one of: {", ".join(columns)}.'
    )
