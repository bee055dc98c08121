"""Stored JSON files. Each says what it is and which version of that format it has."""

import json
import re
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from intentbench.core.errors import InputError
from intentbench.support.digest import digest
from intentbench.support.replacing import write_text

# Each lookup searches all the installed packages.
version = cache(metadata.version)


class Record(BaseModel):
    """A part of a stored file."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Document(Record):
    """A stored file. Raise `VERSION` when its meaning changes, and keep reading the old ones."""

    KIND: ClassVar[str]
    VERSION: ClassVar[int] = 1
    # Whether it carries a checksum, so that any change to it counts as damage.
    SEALED: ClassVar[bool] = False

    def text(self) -> str:
        content = {"format": self.KIND, "format_version": self.VERSION}
        content |= self.model_dump(mode="json")
        if self.SEALED:
            content["checksum"] = digest(content)
        return json.dumps(content, separators=(",", ":")) + "\n"

    def write(self, path: Path) -> None:
        write_text(path, self.text())

    @classmethod
    def is_in(cls, content: bytes) -> bool:
        """Whether these are the bytes of such a file, in any version."""
        return bool(re.match(rb'\{\s*"format":\s*"%b"' % cls.KIND.encode(), content))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(
                f"{path}: cannot be read ({error.strerror}). Check the path and its permissions."
            ) from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: is not a complete {cls.KIND}. Make it again.") from error
        if not isinstance(content, dict) or content.get("format") != cls.KIND:
            raise InputError(f"{path}: is not an {cls.KIND}. Check the path.")
        version = content.get("format_version")
        if version not in range(1, cls.VERSION + 1):
            raise InputError(
                f"{path}: has format version {version}, and this intentbench reads up to "
                f"{cls.VERSION}. Upgrade intentbench."
            )
        if cls.SEALED and content.pop("checksum", None) != digest(content):
            raise InputError(f"{path}: was altered, and fails its checksum. Make it again.")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{path}: is a damaged {cls.KIND} ({where}: {first['msg']}). Make it again."
            ) from error
