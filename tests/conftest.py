import pytest
from hypothesis import settings

from rowkin.jobs.generate import mixed_blobs
from tests.s3 import S3
from tests.servers import Postgres, Stack

pytest_plugins = ["pytester", "tests.plugins.crashes", "tests.plugins.no_skips", "tests.plugins.shared_folder"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("embedded")) as stack:
        yield stack


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres):
    with Stack(tmp_path_factory.mktemp("distributed"), postgres) as stack:
        yield stack


@pytest.fixture(params=["embedded", "distributed"])
def service(request):
    """A running service, shared between tests, in each mode."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["embedded", "distributed"])
def database_server(request):
    """What `Stack` takes as `postgres`, for a test that starts a service of its own in each mode."""
    return request.getfixturevalue("postgres") if request.param == "distributed" else None


@pytest.fixture
def blobs():
    return mixed_blobs(240, 3, 3, 3, deviation=0.07).to_pandas()
