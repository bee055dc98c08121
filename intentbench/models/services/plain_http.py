"""HTTP for the services that have no SDK."""

from typing import Any

import requests

from intentbench.core.errors import InputError
from intentbench.models.services.addresses import host_of


class PlainHttp:
    """An HTTP session that follows no redirect.

    `unset_variable` names the optional credential that was not set, to explain a 401.
    """

    def __init__(self, timeout_seconds: float, unset_variable: str = "") -> None:
        self._unset_variable = unset_variable
        self._session = requests.Session()
        # Without this, requests lets ~/.netrc replace the Authorization header.
        self._session.auth = lambda request: request
        self._timeout_seconds = timeout_seconds

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        """Send a request. A redirect is an error, since following it could leak the credentials."""
        options.setdefault("timeout", self._timeout_seconds)
        response = self._session.request(method, url, allow_redirects=False, **options)
        if self._unset_variable and response.status_code == requests.codes.unauthorized:
            raise InputError(
                f"{host_of(url)} asks for a credential. Set the environment variable "
                f"{self._unset_variable} to it, and rerun."
            )
        if response.status_code >= requests.codes.multiple_choices:
            raise requests.HTTPError(response=response)
        return response
