"""The site trainer's side of a gateway's HTTPS API: labelled examples out, a site bundle in."""

import ssl
from http import HTTPStatus
from pathlib import Path
from typing import Final, Protocol

import httpx

from agent.errors import UserError

TIMEOUT_SECONDS: Final = 120  # a small gateway loads and checks a bundle before it answers


class RefusedError(UserError):
    """The gateway understood the bundle and will not have it, so trying again is no use."""


class Gateway(Protocol):
    name: str

    def examples(self, task: str) -> bytes: ...

    def install(self, bundle: bytes) -> None: ...


class GatewayApi:
    def __init__(self, url: str, token: str, certificate: Path | None = None) -> None:
        self.name = url
        try:
            trust = ssl.create_default_context(cafile=certificate)
        except OSError as error:
            raise UserError(f"{certificate}: {error.strerror}. Give the gateway's certificate, in PEM.") from error
        self._client = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            verify=trust,
            timeout=TIMEOUT_SECONDS,
            trust_env=False,  # plant data goes through no proxy that the environment names
        )

    def examples(self, task: str) -> bytes:
        return self._call("GET", f"examples/{task}", None)

    def install(self, bundle: bytes) -> None:
        self._call("POST", "bundles", bundle)

    def _call(self, method: str, path: str, content: bytes | None) -> bytes:
        try:
            response = self._client.request(method, path, content=content)
        except httpx.HTTPError as error:
            raise UserError(f"cannot reach {self.name} ({error}). Check its address and certificate.") from error
        if response.is_success:
            return response.content
        failure = RefusedError if response.status_code == HTTPStatus.BAD_REQUEST else UserError
        raise failure(f"{self.name} answered {response.status_code}: {response.text[:300]!r}")
