"""One message of a log."""

import datetime
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Message:
    """What a user wrote, where it was read, and the day it was sent if the log says."""

    text: str
    file: str = ""
    line: int = 0
    date: datetime.date | None = None

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


class Logged(NamedTuple):
    """A message as its file has it, before the text is cleaned and the time is read."""

    text: str
    line: int
    time: str = ""
