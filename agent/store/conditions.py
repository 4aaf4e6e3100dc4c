"""A filter's fields as the WHERE clause of a query."""

from collections.abc import Mapping
from typing import Final

from msgspec import Struct

MAX_SEARCH: Final = 200  # characters that a search looks at; SQLite refuses very long patterns


def where(wanted: Struct, conditions: Mapping[str, str]) -> str:
    """Joins the conditions of the fields that are set. Their values travel as named parameters."""
    return " AND ".join(sql for field, sql in conditions.items() if getattr(wanted, field) is not None) or "1"


def holds_text(expression: str) -> str:
    """The condition that this contains the parameter `text`, in any letter case."""
    literal = f"replace(replace(replace(substr(:text, 1, {MAX_SEARCH}), '!', '!!'), '%', '!%'), '_', '!_')"
    return f"{expression} LIKE '%' || {literal} || '%' ESCAPE '!'"
