import json
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.state import frozen
from tests.state.upgrade import Upgrade
from tests.support.atlas import Steward
from tests.support.proxy import Proxy


@pytest.fixture(scope="class")
def restored(atlas_server):
    """Atlas as release 0.1.0 left it. Its namespace is fixed, so test runs on one machine take turns."""
    data = json.loads((Path(__file__).parent / "data" / "format-1.json").read_text())
    login = {"username": atlas_server.username, "password": atlas_server.password}
    atlas = Steward(atlas_server.url, **login)
    lock = FileLock(Path(tempfile.gettempdir()) / f"atlas-bridge-frozen-{atlas_server.url.rpartition(':')[2]}.lock")
    with lock, atlas.client.session, Proxy(atlas_server.url) as proxy:
        frozen.restore(atlas, data)
        assert frozen.snapshot(atlas, data["namespace"]) == data["entities"]
        yield Upgrade(atlas, proxy, login, data["entities"])
