"""Resolves and checks a service's URL. No default points beyond this machine."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from intentbench.core.errors import InputError


@dataclass(frozen=True)
class Address:
    """An address that comes from a setting, else from `variable`, else from `default`."""

    variable: str
    default: str = ""
    example: str = ""
    setting: str = "url"
    # A pattern for a query string that is known to hold no secret.
    harmless_query: str = ""

    def resolve(self, given: str, service: str) -> str:
        url = (given or os.environ.get(self.variable) or self.default).strip()
        if not url:
            raise InputError(
                f'{service} needs the setting "{self.setting}" or the environment variable '
                f"{self.variable}. Give an address such as {self.example}"
            )
        place = f'{service}, setting "{self.setting}"' if given else self.variable
        bare, _, query = url.partition("?")
        check_url(bare if re.fullmatch(self.harmless_query, query) else url, place)
        return bare.rstrip("/") + (f"?{query}" if query else "")


def check_url(url: str, place: str) -> None:
    """Raise unless `url` is a bare HTTP address. Errors never quote it, as it may hold a secret."""
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise InputError(f"{place}: is not a web address. Write it as https://HOST/PATH.")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            f"{place}: holds a password or a query string. Give the bare address, and put "
            "credentials in the environment."
        )


def host_of(url: str) -> str:
    return urlsplit(url).netloc


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in {"127.0.0.1", "::1", "localhost"}
