import pytest

from tests.faults.rig import Rig
from tests.faults.users import BY_NAME
from tests.support.atlas import Steward
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Fault, Proxy
from tests.sync import conftest as sync_fixtures

catalog, entity = sync_fixtures.catalog, sync_fixtures.entity


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("bridge.atlas.client.FIRST_BACKOFF_SECONDS", 0.005)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")


@pytest.fixture(scope="module")
def rig(atlas_server, atlas_topic):
    login = {"username": atlas_server.username, "password": atlas_server.password}
    with Proxy(atlas_server.url) as proxy:
        yield Rig(proxy, Steward(atlas_server.url, **login), login, atlas_topic)


@pytest.fixture
def load(catalog):
    """Makes this the only table, and syncs."""
    catalog.source_settings = {"lineage": False}

    def load(record, *scopes, **options):
        catalog.tables = {"shop": {record.name: record} if record else {}}
        return catalog.sync(*scopes, **options)

    return load


@pytest.fixture
def die(load, proxy):
    """Syncs a table until a request that `when` accepts, from which on the connection is cut."""

    def die(record, when):
        def cut(request):
            if when(request):
                proxy.hook = lambda _: Fault.RESET
                return Fault.RESET
            return None

        proxy.hook = cut
        load(record, expect=1)
        proxy.hook = None

    return die


@pytest.fixture
def meanwhile(proxy):
    """Runs `action` once, just before the next request that `when` accepts."""

    def meanwhile(action, when=lambda request: request.is_write):
        def hook(request):
            if when(request):
                proxy.hook = None
                action()

        proxy.hook = hook

    return meanwhile


@pytest.fixture
def rival(catalog, atlas_settings):
    """Syncs a table as another process would."""

    def rival(record):
        other = MemoryCatalog(atlas_settings, catalog.namespace)
        other.put("shop", record)
        other.sync(BY_NAME)

    return rival
