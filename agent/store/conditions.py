"""A filter's fields as the WHERE clause of a query."""

from collections.abc import Mapping

from msgspec import Struct


def where(wanted: Struct, conditions: Mapping[str, str]) -> str:
    """Joins the conditions of the fields that are set. Their values travel as named parameters."""
    return " AND ".join(sql for field, sql in conditions.items() if getattr(wanted, field) is not None) or "1"
