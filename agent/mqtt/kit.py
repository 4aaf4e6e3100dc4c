"""A kit: the folder from `dnpwatch-train enroll` that gives one client its name, its broker and its keys."""

import ssl
from pathlib import Path
from typing import Final

from cryptography import x509
from msgspec import Struct

from agent.errors import UserError
from agent.records import read_record
from agent.times import from_datetime

KIT_VERSION: Final = 1

CARD: Final = "kit.json"
AUTHORITY: Final = "authority.crt"
CERTIFICATE: Final = "tls.crt"
TLS_KEY: Final = "tls.key"
SIGNING_KEY: Final = "signing.key"  # the coordinator's or a site trainer's; a gateway has none
COORDINATOR_KEY: Final = "coordinator.pub"
SITE_KEY: Final = "site.pub"


class Card(Struct, frozen=True):
    name: str
    host: str
    port: int
    version: int = KIT_VERSION


class Kit(Struct, frozen=True):
    folder: Path
    name: str
    host: str
    port: int

    @classmethod
    def load(cls, folder: Path) -> "Kit":
        if not (folder / CARD).is_file():
            raise UserError(f"{folder} is not a kit: it has no {CARD}. Make one with `dnpwatch-train enroll`.")
        card = read_record(folder / CARD, Card, KIT_VERSION)
        return cls(folder, card.name, card.host, card.port)

    def tls(self) -> ssl.SSLContext:
        """Trusts the federation's authority and no other."""
        try:
            context = ssl.create_default_context(cafile=self.folder / AUTHORITY)
            context.load_cert_chain(self.folder / CERTIFICATE, self.folder / TLS_KEY)
        except OSError as error:
            raise UserError(
                f"{self.folder}: cannot load the certificates ({error.strerror}). "
                "Copy the whole kit again, and let this user read it."
            ) from error
        return context

    def expires(self) -> int:
        certificate = x509.load_pem_x509_certificate((self.folder / CERTIFICATE).read_bytes())
        return from_datetime(certificate.not_valid_after_utc)
