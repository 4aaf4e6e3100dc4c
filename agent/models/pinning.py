"""Whose bundles a gateway takes: the coordinator's and its own site's, by the keys that it pins."""

from typing import NamedTuple

from agent.config import Config
from agent.errors import UserError
from agent.models.bundle import Bundle
from agent.models.signing import is_signed_by, read_public_key
from agent.mqtt.kit import COORDINATOR_KEY, SITE_KEY
from agent.store.models import Origin


class Signer(NamedTuple):
    origin: Origin
    key: str  # in hexadecimal


def identify(bundle: Bundle, config: Config) -> Signer:
    """Keys are read at each offer, so that a renewed kit needs no restart."""
    if not bundle.signature:
        raise UserError("the bundle is not signed. Export it with `--key` and the site's private key.")
    kit = config.mqtt.kit
    paths = (
        config.models.coordinator_key or (kit and kit / COORDINATOR_KEY),
        config.models.site_key or (kit and kit / SITE_KEY),
    )
    if not any(paths):
        raise UserError("this gateway pins no key. Set `site_key` under [models], or `kit` under [mqtt].")
    origins: tuple[Origin, ...] = ("global", "site")
    for origin, path in zip(origins, paths, strict=True):
        if path and is_signed_by(bundle, key := read_public_key(path)):
            return Signer(origin, key.public_bytes_raw().hex())
    raise UserError("the bundle is signed by neither the coordinator's key nor this site's. Check where it came from.")
