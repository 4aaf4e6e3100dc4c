"""The gateway's SQLite database.

`Store` hands out transactions. Each other module is one area: plain functions that take the transaction's connection
first, so that a caller can change several areas at once or not at all.
"""

from sqlite3 import Connection

from agent.store.database import Store, StoreDamagedError, StoreUnavailableError

__all__ = ["Connection", "Store", "StoreDamagedError", "StoreUnavailableError"]
