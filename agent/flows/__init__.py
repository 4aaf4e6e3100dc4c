"""Wire facts, windows and features."""
