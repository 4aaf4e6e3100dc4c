"""One gateway's state, as the daemon's service process, the console and the local commands all see it.

Nothing here talks to the daemon. An edit reaches it through the database, whichever process made it: the edit raises
an area's revision (`agent.store.revisions`), and the daemon reads the revisions several times a second. Audit entries
reach syslog the same way.
"""

from pathlib import Path
from typing import Final, Self

from agent.classifiers import load_classifier
from agent.config import Config
from agent.health import Health
from agent.models.installed import InstalledModels
from agent.store import Store, audit

DATABASE_NAME: Final = "dnpwatch.db"


def database_path(config: Config) -> Path:
    """Makes the state folder where it is missing, closed to other users."""
    config.state.mkdir(mode=0o750, parents=True, exist_ok=True)
    return config.state / DATABASE_NAME


class Gateway:
    def __init__(self, config: Config, store: Store | None = None) -> None:
        self.config = config  # replaced on a reload
        self.health = Health()  # replaced every second in the daemon, and empty elsewhere
        self.store = store or Store(database_path(config))
        self.models = InstalledModels(self.store, lambda: self.config, load_classifier)

    def audit(self, user: str, action: str, detail: str = "") -> None:
        """Records an act that has no transaction of its own."""
        with self.store.write() as db:
            audit.record(db, user, action, detail)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
