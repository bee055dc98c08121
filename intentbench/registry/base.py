"""What all entries have in common."""

from pydantic import BaseModel, ConfigDict


class Entry(BaseModel):
    """Plain, immutable data. An unknown field is refused, since it is usually a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class ReadOptions(Entry):
    """What settles an ambiguous file. Each field is also a flag, such as `--text-column`."""

    format: str | None = None
    text_column: str | int | None = None
    intent_column: str | int | None = None
    language: str | None = None
    out_of_scope: tuple[str, ...] = ()
    encoding: str | None = None
