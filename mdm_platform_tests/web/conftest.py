import pytest

from mdm_platform_tests.support.serving import client_for
from mdm_platform_tests.support.stewarded import Stewarded, create


@pytest.fixture(scope="session")
def resolved(tmp_path_factory):
    return Stewarded(create(tmp_path_factory.mktemp("people"))).run()


@pytest.fixture(scope="session")
def ids(resolved):
    return resolved.ids()


@pytest.fixture(scope="session")
def reader(resolved):
    """For tests that change nothing."""
    client = client_for(resolved.folder)
    client.get("/")
    return client


@pytest.fixture
def project(resolved, reader, tmp_path):
    return resolved.copy(tmp_path / "project")


@pytest.fixture
def client(project):
    return client_for(project.folder)
