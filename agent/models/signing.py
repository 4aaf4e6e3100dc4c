"""Ed25519 signatures on bundles, and the PEM files that hold the keys."""

from pathlib import Path
from typing import Final

import msgspec
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from agent.errors import UserError
from agent.files import write_atomically
from agent.models.bundle import Bundle

# Signed with the manifest, so that nothing else that the key ever signs can pass for one.
_CONTEXT: Final = b"dnpwatch bundle\n"


def sign(bundle: Bundle, key: Ed25519PrivateKey) -> Bundle:
    return msgspec.structs.replace(bundle, signature=key.sign(_CONTEXT + bundle.manifest_bytes))


def is_signed_by(bundle: Bundle, key: Ed25519PublicKey) -> bool:
    try:
        key.verify(bundle.signature, _CONTEXT + bundle.manifest_bytes)
    except InvalidSignature:
        return False
    return True


def write_key_pair(private_path: Path, public_path: Path) -> Ed25519PrivateKey:
    """Make a new key. Only its owner can read the private file."""
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomically(private_path, private, mode=0o600)
    write_atomically(public_path, key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo))
    return key


def read_private_key(path: Path) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise UserError(
            f"{path}: this is no unencrypted Ed25519 private key in PEM. `dnpwatch-train enroll` makes one."
        )
    return key


def read_public_key(path: Path) -> Ed25519PublicKey:
    try:
        key = serialization.load_pem_public_key(path.read_bytes())
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise UserError(f"{path}: this is no Ed25519 public key in PEM. `dnpwatch-train enroll` makes one.")
    return key
