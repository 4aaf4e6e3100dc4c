"""The baseline as a JSON file to read, edit and keep under change control: an entry a line, with times as dates."""

from datetime import UTC, datetime
from typing import Any, Final

import msgspec
from msgspec import Struct, json

from agent import times
from agent.errors import UserError
from agent.events import Baseline, Conversation, Host, Link
from agent.store import baseline
from agent.store.baseline import Kind

VERSION: Final = 1
MAX_FILE_BYTES: Final = 32 << 20  # over 100,000 links

_MOMENTS: Final = ("first_seen", "last_seen")
_LONGEST_PERIOD: Final = 366 * times.DAY / times.SECOND


class _Version(Struct):
    version: int


class _File(_Version, forbid_unknown_fields=True):
    learning_until: datetime | None
    links: list[dict[str, Any]] = []
    hosts: list[dict[str, Any]] = []
    conversations: list[dict[str, Any]] = []


def encode(site: Baseline) -> bytes:
    until = None if site.learning_until is None else times.to_datetime(site.learning_until)
    parts = [b'  "version": %d' % VERSION, b'  "learning_until": %b' % json.encode(until)]
    for section in ("links", "hosts", "conversations"):
        lines = b",".join(b"\n    " + json.format(json.encode(_readable(e)), indent=0) for e in getattr(site, section))
        parts.append(b'  "%b": [%b\n  ]' % (section.encode(), lines))
    return b"{\n%b\n}\n" % b",\n".join(parts)


def decode(content: bytes, source: str) -> Baseline:
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{source} is over {MAX_FILE_BYTES >> 20} MiB, so it is no baseline file.")
    try:
        text = content.decode("utf-8-sig")
        version = json.decode(text, type=_Version).version
        if version > VERSION:
            raise UserError(f"{source} has format {version}; this dnpwatch reads {VERSION}. Upgrade dnpwatch.")
        file = json.decode(text, type=_File)
    except UnicodeDecodeError:
        raise UserError(f"{source} is not UTF-8 text. Save it as UTF-8, or use `dnpwatch baseline export`.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{source}: {error}. Start from what `dnpwatch baseline export` writes.") from None
    return Baseline(
        learning_until=_moment(file.learning_until) if file.learning_until else None,
        links=_entries(Link, file.links, f"{source}, links"),
        hosts=_entries(Host, file.hosts, f"{source}, hosts"),
        conversations=_entries(Conversation, file.conversations, f"{source}, conversations"),
    )


def _readable(entry: baseline.Entry) -> dict[str, Any]:
    fields = msgspec.structs.asdict(entry)
    if isinstance(entry, Link):
        fields["poll_seconds"] = fields.pop("poll_period") / times.SECOND
    return fields | {name: times.to_datetime(fields[name]) for name in _MOMENTS if name in fields}


def _entries(kind: type[Kind], listed: list[dict[str, Any]], source: str) -> list[Kind]:
    entries: dict[str, Kind] = {}
    for number, fields in enumerate(listed, 1):
        try:
            entry = baseline.checked(_entry(kind, fields))
            if entries.setdefault(baseline.describe(entry), entry) != entry:
                raise UserError(f"the {baseline.describe(entry)} is listed twice. Keep one.")
        except (UserError, msgspec.ValidationError) as error:
            raise UserError(f"{source}, entry {number}: {error}") from None
    return list(entries.values())


def _entry(kind: type[Kind], fields: dict[str, Any]) -> Kind:
    known = ["poll_seconds" if name == "poll_period" else name for name in kind.__struct_fields__]
    if unknown := fields.keys() - known:
        raise UserError(f"{min(unknown)!r} is not a field. The fields are {', '.join(known)}.")
    stored = fields | {name: _moment(msgspec.convert(fields[name], datetime)) for name in _MOMENTS if name in fields}
    seconds = msgspec.convert(stored.pop("poll_seconds", 0), float)
    if not 0 <= seconds <= _LONGEST_PERIOD:
        raise UserError(f"poll_seconds cannot be {seconds:g}. Give the usual pause, or 0 for none.")
    return msgspec.convert(stored | {"poll_period": round(seconds * times.SECOND)}, kind)


def _moment(moment: datetime) -> int:
    return min(max(times.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC)), 0), times.LATEST)
