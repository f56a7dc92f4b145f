import re
import socket
from pathlib import Path

import pytest

from tests.support.packaging import install, run, wheel

# An Atlas that was given to the tests by its URL has no home folder to name.
BY_URL = """
import pathlib, sys
from bridge.cli.app import app
from bridge.cli.tour import give_tour
from bridge.sandbox.atlas import Sandbox
give_tour(app, Sandbox(sys.argv[1]), pathlib.Path("demo"))
"""


@pytest.fixture
def trap():
    """A port that stands for the user's proxy and AWS endpoint, and that nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_demo_runs_from_the_wheel_with_only_its_extra(tmp_path_factory, tmp_path, atlas_server, atlas, trap):
    programs = install(f"{wheel(tmp_path_factory.getbasetemp())}[demo]", tmp_path / "venv")
    by_home = [programs / "atlas-bridge", "demo", "--home", atlas_server.home]
    theirs = dict.fromkeys(("AWS_ENDPOINT_URL", "http_proxy", "HTTPS_PROXY"), trap)
    theirs |= {"AWS_PROFILE": "production", "ATLAS_BRIDGE_CONFIG": "theirs.yaml", "no_proxy": "", "NO_PROXY": ""}

    command = by_home if atlas_server.home else [programs / "python", "-c", BY_URL, atlas_server.url]
    done = run(*command, cwd=tmp_path, **theirs)
    said, told = done.stdout, done.stderr

    def column(name):
        return atlas.get("hive_column", f"{name}@demo")

    view = atlas.get("hive_table", "analytics.newsletter@demo")
    assert len(atlas.names("hive_table", "@demo")) == 31
    assert atlas.lineage(view, "INPUT") >= {
        ("s3://shop-lake/raw/@demo", "raw.customers@demo"),
        ("raw.customers@demo", "curated.customers@demo"),
        ("curated.customers@demo", "analytics.newsletter@demo"),
    }
    for name in ("analytics.newsletter.email", "analytics.open_tickets.message"):
        assert "PII" in atlas.classifications(column(name), propagated=True)
    assert "PII" not in atlas.classifications(column("curated.customers.phone_hash"), propagated=True)
    assert "PII" in atlas.classifications(
        atlas.get("bigquery_column", "bigquery:shop-prod.crm.customers.contact.email")
    )
    assert column("raw.customers.country") is None
    assert re.search(r"Impact: lake/raw/customers/country is dropped.*\n.*\n.*newsletter\.country", said)
    assert re.search(r"recipient_phone@demo .* looks like personal data \(phone\).* and 0 gaps\.", said + told, re.S)
    assert "PII" in atlas.classifications(column("raw.shipments.recipient_phone"))
    assert f"{atlas_server.url} as admin / admin" in said
    assert atlas.get("hive_table", "curated.customers@demo")["guid"] in said
    assert "newsletter" in Path(re.search(r"file://(\S+)", said)[1]).read_text("utf-8")
