"""The packets behind an incident or a question, each set as one pcap file."""

import zlib
from sqlite3 import Connection, Row


def keep_for_incident(db: Connection, incident_id: int, pcap: bytes) -> None:
    """Replaces any kept earlier."""
    db.execute(
        "INSERT OR REPLACE INTO incident_packets SELECT number, ? FROM incidents WHERE id = ?",
        (zlib.compress(pcap), incident_id),
    )


def keep_for_question(db: Connection, question_id: int, pcap: bytes) -> None:
    """Replaces any kept earlier."""
    db.execute(
        "INSERT OR REPLACE INTO question_packets SELECT id, ? FROM questions WHERE id = ?",
        (zlib.compress(pcap), question_id),
    )


def of_incident(db: Connection, incident_id: int) -> bytes | None:
    query = "SELECT pcap FROM incident_packets WHERE id = (SELECT number FROM incidents WHERE id = ?)"
    return _pcap(db.execute(query, (incident_id,)).fetchone())


def of_question(db: Connection, question_id: int) -> bytes | None:
    return _pcap(db.execute("SELECT pcap FROM question_packets WHERE id = ?", (question_id,)).fetchone())


def _pcap(row: Row | None) -> bytes | None:
    return None if row is None else zlib.decompress(row["pcap"])
