"""Small JSON files that carry the version of their format."""

from pathlib import Path
from typing import TypeVar

import msgspec

from agent.errors import UserError
from agent.files import write_atomically

Record = TypeVar("Record")


class _Versioned(msgspec.Struct):
    version: int


def read_record(path: Path, kind: type[Record], newest: int) -> Record:
    content = path.read_bytes()
    try:
        version = msgspec.json.decode(content, type=_Versioned).version
        if version > newest:
            raise UserError(f"{path} has format {version}; this dnpwatch reads {newest}. Upgrade dnpwatch.")
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def write_record(path: Path, record: msgspec.Struct) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
