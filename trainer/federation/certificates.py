"""X.509 for mutual TLS: a private authority, the certificates that it issues, and its revocation list."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Final, Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from agent.files import write_atomically
from agent.mqtt.kit import AUTHORITY, CERTIFICATE, TLS_KEY

AUTHORITY_KEY: Final = "authority.key"
AUTHORITY_LIFE: Final = timedelta(days=20 * 365)  # as long as a plant keeps its equipment
CLOCK_SKEW: Final = timedelta(days=1)  # a gateway with no time source may run behind

_PEM: Final = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder: Path) -> None:
        key = serialization.load_pem_private_key((folder / AUTHORITY_KEY).read_bytes(), password=None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key
        self._certificate = x509.load_pem_x509_certificate((folder / AUTHORITY).read_bytes())

    @classmethod
    def create(cls, folder: Path) -> Self:
        key = _write_new_key(folder / AUTHORITY_KEY)
        name = "dnpwatch authority"
        certificate = (
            _draft(name, key, AUTHORITY_LIFE)
            .issuer_name(_subject(name))
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_usage(authority=True), critical=True)
            .sign(key, hashes.SHA256())
        )
        write_atomically(folder / AUTHORITY, certificate.public_bytes(_PEM))
        return cls(folder)

    def issue(self, folder: Path, name: str, days: int, host: str | None = None) -> x509.Certificate:
        """Writes a new key and certificate: the broker's where `host` is given, or else a client's."""
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if host else ExtendedKeyUsageOID.CLIENT_AUTH
        draft = (
            _draft(name, _write_new_key(folder / TLS_KEY), timedelta(days=days))
            .issuer_name(self._certificate.subject)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_usage(authority=False), critical=True)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )
        if host:
            draft = draft.add_extension(x509.SubjectAlternativeName([_alternative_name(host)]), critical=False)
        certificate = draft.sign(self._key, hashes.SHA256())
        write_atomically(folder / CERTIFICATE, certificate.public_bytes(_PEM))
        write_atomically(folder / AUTHORITY, self._certificate.public_bytes(_PEM))
        return certificate

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        since = datetime.now(UTC) - CLOCK_SKEW
        revoked = [x509.RevokedCertificateBuilder(serial, since).build() for serial in serials]
        # It lasts as long as the authority: once a list expires, the broker refuses every client.
        until = self._certificate.not_valid_after_utc
        builder = x509.CertificateRevocationListBuilder(self._certificate.subject, since, until, [], revoked)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)


def _write_new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    content = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomically(path, content, mode=0o600)
    return key


def _draft(name: str, key: ec.EllipticCurvePrivateKey, life: timedelta) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - CLOCK_SKEW)
        .not_valid_after(datetime.now(UTC) + life)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _usage(authority: bool) -> x509.KeyUsage:
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=authority,
        crl_sign=authority,
        **dict.fromkeys((*unused, "encipher_only", "decipher_only"), False),
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
