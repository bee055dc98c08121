"""Readers for logs: what a bot's users wrote, with no labels. `docs/traffic.md` has the rules."""

from intentbench.data.logs.message import Message
from intentbench.data.logs.reader import Log, log_name, open_log, read_log

__all__ = ["Log", "Message", "log_name", "open_log", "read_log"]
