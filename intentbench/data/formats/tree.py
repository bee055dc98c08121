"""JSON and YAML as one kind of tree, in which every value knows its line."""

from dataclasses import dataclass

from intentbench.core.errors import InputError, quoted
from intentbench.data.formats.names import fold


@dataclass(slots=True)
class Node:
    """A value and its place. Numbers are kept as the text that was written.

    Asking for the wrong shape raises an `InputError`, so readers need no checks of their own.
    """

    value: "str | bool | list[Node] | dict[str, Node] | None"
    file: str
    line: int
    style: str = ""  # how YAML wrote a string: "|", ">", a quote, or nothing
    repeats_key: bool = False

    def __getitem__(self, key: str) -> "Node":
        """The value under `key`, however the key is cased. A missing one is null."""
        if self.value is not None and not isinstance(self.value, dict):
            raise self.unexpected(f'an entry with "{key}"')
        child = self._find(key)
        return Node(None, self.file, self.line) if child is None else child._unrepeated(key)

    def has(self, *keys: str) -> bool:
        """Whether this is a mapping with all of `keys`."""
        return all(self._find(key) is not None for key in keys)

    def lists(self, *keys: str) -> bool:
        """Whether this is a list in which some entry has all of `keys`."""
        return isinstance(self.value, list) and any(item.has(*keys) for item in self.value)

    @property
    def items(self) -> "list[Node]":
        if isinstance(self.value, list):
            return self.value
        if self.value is None:
            return []
        raise self.unexpected("a list")

    @property
    def fields(self) -> "dict[str, Node]":
        if not isinstance(self.value, dict):
            raise self.unexpected("an entry with named fields")
        return {key: child._unrepeated(key) for key, child in self.value.items()}

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if isinstance(self.value, bool):
            return str(self.value).lower()
        if self.value is None:
            return ""
        raise self.unexpected("text")

    @property
    def is_list_of_texts(self) -> bool:
        items = self.value
        return isinstance(items, list) and all(isinstance(item.value, str) for item in items)

    @property
    def is_true(self) -> bool:
        return self.text.lower() == "true"

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def unexpected(self, expected: str) -> InputError:
        if isinstance(self.value, list | dict):
            found = "a list" if isinstance(self.value, list) else "an entry with named fields"
        else:
            found = quoted(self.text)
        return InputError(
            f"{self.place}: expected {expected}, but found {found}. "
            "Correct it, or name the right format with --format."
        )

    def _find(self, key: str) -> "Node | None":
        if not isinstance(self.value, dict):
            return None
        if key in self.value:
            return self.value[key]
        wanted = fold(key)
        return next((child for name, child in self.value.items() if fold(name) == wanted), None)

    def _unrepeated(self, key: str) -> "Node":
        # Raised on use, so that a repeat in a part that nobody reads does no harm.
        if self.repeats_key:
            raise InputError(
                f"{self.place}: the key {quoted(key)} appears twice in one entry, which hides "
                "its first value. Merge the two."
            )
        return self


def put(mapping: dict[str, Node], key: str, child: Node) -> None:
    child.repeats_key = key in mapping
    mapping[key] = child
