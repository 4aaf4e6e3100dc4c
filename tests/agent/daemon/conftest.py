import pytest

from tests.agent.daemon.mirror import Mirror, unavailable


@pytest.fixture(scope="session")
def namespaces():
    if reason := unavailable():
        pytest.skip(reason)


@pytest.fixture
def mirror(namespaces):
    with Mirror() as mirror:
        yield mirror
