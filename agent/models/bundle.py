"""The one file in which a model travels: an uncompressed ZIP of a manifest, the files it hashes, and a signature.

The signature covers the manifest's exact bytes, and the manifest covers every other file by its SHA-256.
"""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Final, Literal, Self

import msgspec
from msgspec import Meta, Struct

from agent.errors import UserError
from agent.files import write_atomically
from agent.times import LATEST

FORMAT_VERSION: Final = 1
GRAPH: Final = "model.onnx"
WEIGHTS: Final = "weights.safetensors"  # the float weights of a flow model, from which training can go on
SHIPPED: Final = Path(__file__).with_name("shipped")

MAX_BYTES: Final = 256 << 20  # twice an int8 bert-base, and a quarter of the smallest gateway's memory
MAX_MANIFEST_BYTES: Final = 1 << 20  # a flow model's takes 4 KiB
MAX_FILES: Final = 16  # a graph, weights and a tokenizer, with room to spare
MAX_VERSION: Final = (1 << 53) - 1  # what JSON readers and SQLite hold exactly

_MANIFEST: Final = "manifest.json"
_SIGNATURE: Final = "signature"

Task = Literal["flow", "policy"]


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    task: Task
    version: Annotated[int, Meta(ge=0, le=MAX_VERSION)] = 1  # rises with each bundle of one signer and task
    schema_version: int  # of the inputs
    inputs: list[str]  # a flow model's features, or a policy model's tensors, in order
    classes: list[str]
    parent: str | None = None  # the digest of the bundle that training started from
    created: Annotated[int, Meta(ge=0, le=LATEST)] = 0
    description: str = ""
    metrics: dict[str, float] = {}
    settings: dict[str, int | float | str] = {}  # what else the task needs to run the graph, such as a threshold
    hashes: dict[str, str] = {}  # `Bundle.build` fills this in


class _Versioned(Struct):
    format_version: int


class Bundle(Struct, frozen=True, kw_only=True):
    """A model whose files are known to match its manifest. Who made it is for `agent.models.signing` to say."""

    manifest: Manifest
    manifest_bytes: bytes
    files: Mapping[str, bytes]
    signature: bytes = b""

    def __repr__(self) -> str:
        return f"<{self.manifest.task} bundle {self.digest[:12]}, version {self.manifest.version}>"

    @property
    def digest(self) -> str:
        """Names this bundle, signed or not."""
        return _sha256(self.manifest_bytes)

    @classmethod
    def build(cls, manifest: Manifest, files: Mapping[str, bytes]) -> Self:
        """An unsigned bundle of these files."""
        manifest = msgspec.structs.replace(manifest, hashes={name: _sha256(files[name]) for name in sorted(files)})
        text = msgspec.json.format(msgspec.json.encode(manifest))
        return cls(manifest=_decode_manifest(text), manifest_bytes=text, files=dict(files))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        files = _unpack(content)
        signature = files.pop(_SIGNATURE, b"")
        text = files.pop(_MANIFEST, b"")
        manifest = _decode_manifest(text)
        if GRAPH not in files or manifest.hashes != {name: _sha256(file) for name, file in files.items()}:
            raise UserError("the bundle's files do not match its manifest. Copy or export it again.")
        return cls(manifest=manifest, manifest_bytes=text, files=files, signature=signature)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.from_bytes(read_content(path))
        except UserError as error:
            raise UserError(f"{path}: {error}") from error

    @classmethod
    def shipped(cls, task: Task) -> Self:
        """The bundle that comes with the package, and is trusted as the package is."""
        return cls.read(shipped_path(task))

    def to_bytes(self) -> bytes:
        members = {_MANIFEST: self.manifest_bytes, _SIGNATURE: self.signature, **self.files}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, file in members.items():
                archive.writestr(zipfile.ZipInfo(name), file)  # undated, so that equal bundles are equal files
        return content.getvalue()

    def write(self, path: Path) -> None:
        write_atomically(path, self.to_bytes())


def shipped_path(task: Task) -> Path:
    return SHIPPED / f"{task}.bundle"


def read_content(path: Path) -> bytes:
    """No more of the file than it takes to tell that it is too large."""
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _unpack(content: bytes) -> dict[str, bytes]:
    if len(content) > MAX_BYTES:
        raise UserError(f"the bundle is over {MAX_BYTES >> 20} MiB, more than a gateway loads. Use a smaller model.")
    # Counted before the directory is parsed, which costs an object for each entry.
    if content.count(b"PK\x01\x02") > MAX_FILES:
        raise UserError(f"this archive holds over {MAX_FILES} files, so it is no model bundle.")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
            if compressed or sum(member.compress_size for member in members) > len(content):
                raise zipfile.BadZipFile  # it could unpack to any size
            return {member.filename: archive.read(member) for member in members}
    except (zipfile.BadZipFile, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise UserError("this is no model bundle, or a damaged one. `dnpwatch-train export` writes one.") from error


def _decode_manifest(text: bytes) -> Manifest:
    if len(text) > MAX_MANIFEST_BYTES:
        raise UserError(f"the bundle's manifest is over {MAX_MANIFEST_BYTES >> 20} MiB. Export it again.")
    try:
        version = msgspec.json.decode(text, type=_Versioned).format_version
        if version > FORMAT_VERSION:
            raise UserError(f"the bundle has format {version}; this dnpwatch reads {FORMAT_VERSION}. Upgrade dnpwatch.")
        return msgspec.json.decode(text, type=Manifest)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise UserError(f"the bundle's manifest is missing or wrong ({error}). Export it again.") from error
