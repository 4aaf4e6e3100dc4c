"""The certificate that the console signs for itself where the site has given it none."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Final

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from agent.files import write_atomically

LIFETIME: Final = timedelta(days=3650)  # clients pin it, and nobody renews on an air-gapped box
BACKDATED: Final = timedelta(days=1)  # for clients whose clocks lag


def self_signed(directory: Path, names: Iterable[str]) -> tuple[Path, Path]:
    """The paths of a certificate for `names` and of its key. They are kept while they are valid for those names."""
    certificate, key = directory / "console.crt", directory / "console.key"
    subjects = [_subject(name) for name in sorted(names)]
    if not (key.exists() and certificate.exists() and _covers(certificate, subjects)):
        private = ec.generate_private_key(ec.SECP256R1())
        pem = serialization.Encoding.PEM
        secret = private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        certificate.unlink(missing_ok=True)  # a crash must not leave the old certificate beside the new key
        write_atomically(key, secret, 0o600)
        write_atomically(certificate, _sign(private, subjects).public_bytes(pem))
    return certificate, key


def fingerprint(certificate: Path) -> str:
    return x509.load_pem_x509_certificate(certificate.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _subject(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _covers(path: Path, subjects: list[x509.GeneralName]) -> bool:
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    listed = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    current = certificate.not_valid_before_utc < datetime.now(UTC) < certificate.not_valid_after_utc
    return current and set(subjects) <= set(listed)


def _sign(key: ec.EllipticCurvePrivateKey, subjects: list[x509.GeneralName]) -> x509.Certificate:
    serial = x509.random_serial_number()
    # Clients look a trusted certificate up by this name, so no two gateways may share one.
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"dnpwatch console {serial:x}")])
    start = datetime.now(UTC) - BACKDATED
    return (
        x509.CertificateBuilder(name, name, key.public_key(), serial, start, start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(subjects), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
