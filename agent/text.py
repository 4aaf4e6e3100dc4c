"""Text from the wire or from a user, made safe for a log line or a terminal."""


def printable(text: str) -> str:
    """Spells out line breaks, escape codes and other invisible characters, which could forge a line."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
