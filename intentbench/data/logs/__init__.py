"""Readers for logs: what a bot's users wrote, with no labels. See `docs/traffic.md`."""

from intentbench.data.logs.message import Message
from intentbench.data.logs.reader import Log, log_name, open_log, read_log

__all__ = ["Log", "Message", "log_name", "open_log", "read_log"]
