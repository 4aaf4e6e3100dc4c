"""The coordinator signs each call, so that not even the broker can hand a site other weights to build on."""

from typing import Final

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from agent.errors import UserError
from agent.mqtt.messages import Call, SignedCall

_CONTEXT: Final = b"dnpwatch call\n"  # the same key signs bundles


def sign_call(call: Call, key: Ed25519PrivateKey) -> SignedCall:
    text = msgspec.json.encode(call)
    return SignedCall(text.decode(), key.sign(_CONTEXT + text))


def verify_call(signed: SignedCall, key: Ed25519PublicKey) -> Call:
    try:
        key.verify(signed.signature, _CONTEXT + signed.call.encode())
        return msgspec.json.decode(signed.call, type=Call)
    except (InvalidSignature, msgspec.DecodeError) as error:
        raise UserError("Ignored a call that is not from this kit's coordinator. Check the broker.") from error
