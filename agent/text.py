"""Text from the wire or from a user."""

from datetime import datetime
from zoneinfo import ZoneInfo

from agent import times
from agent.errors import UserError


def printable(text: str) -> str:
    """Spells out line breaks, escape codes and other invisible characters, which could forge a line."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def moment(text: str, zone: str) -> int:
    """A time in ISO 8601, which is in this zone unless it names another."""
    try:
        written = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UserError(f"{text[:40]!r} is not a time. Write it as 2026-03-31 or 2026-03-31T14:00.") from None
    return times.from_datetime(written if written.tzinfo else written.replace(tzinfo=ZoneInfo(zone)))
