"""A table of any system's predictions."""

from pathlib import Path

from intentbench.data.formats import label, read_rows, records
from intentbench.data.rows import Answer
from intentbench.registry.base import ReadOptions


def read_predictions(path: Path, options: ReadOptions = ReadOptions()) -> list[Answer]:  # noqa: B008
    return [
        Answer(
            row,
            label(record.get("predicted") or record.get("predicted_node", "")),
            float(record.get("confidence") or record.get("predicted_node_score") or 1),
        )
        for row, (_, record) in zip(read_rows(path, options), records(path, options), strict=True)
    ]
