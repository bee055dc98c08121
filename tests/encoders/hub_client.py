"""Runs an installed command with the real huggingface_hub, and no network but loopback.

Usage: python hub_client.py COMMAND ARGUMENT...
"""

import os
import sys
from importlib.metadata import entry_points
from urllib.request import urlopen

from huggingface_hub import file_download


def copy_from_xet(*, incomplete_path, xet_file_data, **_):
    """Stands in for the transfer alone, since Xet's protocol needs a real storage service."""
    with urlopen(f"{os.environ['HF_ENDPOINT']}/xet/{xet_file_data.file_hash}") as reply:
        incomplete_path.write_bytes(reply.read())


def keep_to_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError(f"This test has no route to {arguments[0]}.")


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    file_download.xet_get = copy_from_xet
    del sys.argv[0]
    [command, *_] = entry_points(group="console_scripts", name=sys.argv[0])
    sys.exit(command.load()())
