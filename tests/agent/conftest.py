import pytest

from agent.gateway import DATABASE_NAME
from agent.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / DATABASE_NAME) as opened:
        yield opened


@pytest.fixture
def db(store):
    with store.write() as connection:
        yield connection


@pytest.fixture
def config_file(tmp_path):
    """Points a command at the `store` fixture's folder."""
    path = tmp_path / "dnpwatch.toml"
    path.write_text('[store]\nfolder = "."\n[site]\ntime_zone = "Europe/Athens"\n')
    return path
