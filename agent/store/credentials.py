"""How passwords, session keys and tokens are made and kept. None is stored as it is."""

import hashlib
import os
import re
import threading
import unicodedata
from typing import Final

from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from agent.errors import UserError

MIN_PASSWORD: Final = 12  # characters; length is the only rule that helps (NIST SP 800-63B)
MAX_PASSWORD: Final = 256
MIN_DISTINCT: Final = 5  # characters; turns away "aaaaaaaaaaaa" and "123123123123"
SECRET_BYTES: Final = 32

_NAME: Final = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")
_ONE_AT_A_TIME: Final = threading.Lock()  # each hash takes 19 MiB and a core, which capture may need


def checked_name(text: str) -> str:
    """The name of an account or token, which is the same in any letter case."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name):
        raise UserError(f"{text[:70]!r} cannot be a name. Use up to 64 of a-z, 0-9 and . _ @ -, such as j.smith.")
    return name


def hash_password(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise UserError(f"A password takes {MIN_PASSWORD} to {MAX_PASSWORD} characters. A few words make a good one.")
    if len(set(password)) < MIN_DISTINCT:
        raise UserError("This password repeats too few characters. A few words make a good one.")
    with _ONE_AT_A_TIME:  # the costs are OWASP's minimum for Argon2id
        hasher = Argon2id(salt=os.urandom(16), length=32, iterations=2, lanes=1, memory_cost=19 << 10)
        return hasher.derive_phc_encoded(_encoded(password))


def password_matches(password: str, hashed: str | None) -> bool:
    """Takes as long without a hash, so that timing does not show which names exist."""
    if hashed is None:
        hash_password("of an account that does not exist")
        return False
    try:
        with _ONE_AT_A_TIME:
            Argon2id.verify_phc_encoded(_encoded(password), hashed)
    except InvalidKey:
        return False
    return True


def digest(secret: str) -> bytes:
    """Enough for a random secret, which no dictionary holds."""
    return hashlib.sha256(secret.encode()).digest()


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode()  # tablets and terminals compose accents differently
