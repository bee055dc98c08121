"""How large an input may be. Each limit is far above real use, and cheap to check."""

from dataclasses import dataclass

from intentbench.core.errors import InputError

MB = 1_000_000


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str
    advice: str

    def check(self, amount: int, place: str) -> None:
        if amount > self.most:
            raise self.exceeded(place)

    def exceeded(self, place: str) -> InputError:
        return InputError(f"{place}: over the limit of {self.most:,} {self.unit}. {self.advice}")


_TRIM = "Remove what is not training data, or use a sample."

FILE_SIZE = Limit(100 * MB, "bytes in a file", _TRIM)
FILES = Limit(50_000, "files in a folder or zip", "Name the folder that holds the training data.")
ROWS = Limit(1_000_000, "rows", _TRIM)
COLUMNS = Limit(1_000, "columns", "Keep the text and intent columns, and remove the others.")
VALUES = Limit(10_000_000, "values in a file", _TRIM)
LENGTH = Limit(
    10_000,
    "characters in an utterance or intent",
    "Shorten it, or close the quote that was left open.",
)
UNBROKEN = Limit(5 * MB, "bytes with no quote or line end", "Check that this is the right file.")
NESTING = Limit(100, "levels of nesting", "Check that this is the exported file.")
UNPACKED_SIZE = Limit(250 * MB, "bytes when unpacked", _TRIM)
EXPANSION = Limit(200, "times its packed size", "If you trust the file, unpack it first.")
LIST_ENTRIES = Limit(1_000_000, "list entries in a JSON file", "Split it into several files.")
YAML_COMMAS = Limit(1_000_000, "commas in a YAML file", "Split it into several files.")
ALIASES = Limit(1_000_000, "characters repeated by YAML aliases", "Write the values out.")

# Small repetitive files pack very well, and cannot do harm.
EXPANSION_APPLIES_FROM = 10 * MB
