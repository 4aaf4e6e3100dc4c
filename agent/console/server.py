"""Serving the console from a thread of the caller's process."""

import logging
import socket
import ssl
import threading
from ipaddress import ip_address
from pathlib import Path
from typing import Final, Self

import uvicorn

from agent.console.app import create_app
from agent.console.gate import own_names
from agent.errors import UserError
from agent.gateway import Gateway

MAX_CONNECTIONS: Final = 200  # a browser opens six; beyond this the answer is 503
KEEP_ALIVE_SECONDS: Final = 20  # outlasts the pause between a page's refreshes
GRACE_SECONDS: Final = 3  # for requests in progress at a stop

log = logging.getLogger(__name__)


class Server:
    """Plain HTTP on loopback; TLS on any other address, or wherever a certificate is configured."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.app = create_app(gateway)
        self.url = ""  # known once started

    def start(self) -> None:
        """Returns once the port is open."""
        config = self._uvicorn_config()
        listener = self._listen()
        address, port = listener.getsockname()[:2]
        host = socket.gethostname() if ip_address(address).is_unspecified else address
        self.url = f"{'https' if config.is_ssl else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._uvicorn.run, args=([listener],), name="console", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self.url:
            self._uvicorn.should_exit = True
            self._thread.join()

    def sign_in_link(self, account: str) -> str:
        """An address that signs this account in once, within the hour."""
        return f"{self.url}/login?ticket={self.app.state.doorkeeper.issue_ticket(account)}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _uvicorn_config(self) -> uvicorn.Config:
        cert_file, key_file = self._tls_files()
        config = uvicorn.Config(
            self.app,
            ssl_certfile=cert_file,
            ssl_keyfile=key_file,
            ssl_keyfile_password="none",  # without one, OpenSSL would ask on the terminal for an encrypted key's
            ssl_ciphers="ECDHE+AESGCM:ECDHE+CHACHA20",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,  # a client that could name its own address would escape the throttle
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        try:
            config.load()
        except OSError as error:
            cause = "they are no matching pair" if isinstance(error, ssl.SSLError) else error.strerror
            raise UserError(f"{cert_file} and {key_file}: {cause}. Give PEM files without a passphrase.") from error
        return config

    def _tls_files(self) -> tuple[Path | None, Path | None]:
        settings = self._gateway.config.console
        if settings.cert_file or ip_address(settings.address).is_loopback:
            return settings.cert_file, settings.key_file
        from agent.console import certificate  # X.509 takes 8 MiB, which a console on loopback need not

        cert_file, key_file = certificate.self_signed(self._gateway.config.state, own_names(settings))
        log.info(
            "The console signed its own certificate, %s: SHA-256 %s", cert_file, certificate.fingerprint(cert_file)
        )
        return cert_file, key_file

    def _listen(self) -> socket.socket:
        settings = self._gateway.config.console
        family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
        try:
            listener = socket.create_server((settings.address, settings.port), family=family)
        except OSError as error:
            raise UserError(
                f"The console cannot listen on {settings.address} port {settings.port}: "
                f"{str(error.strerror).partition(' (')[0]}. Change console.address or console.port."
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each body waits 40 ms behind its headers
        return listener
