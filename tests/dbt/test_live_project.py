"""Real dbt builds the sample project on a real PostgreSQL, and the command syncs each state of it."""

import pytest

from tests.sources.dbt.shop import EDGES, Shop
from tests.support.dbt import Project
from tests.support.postgres import postgres_server


@pytest.fixture
def project(tmp_path):
    with postgres_server() as server:
        yield Project(server, tmp_path).build()


def test_a_project_is_built_rebuilt_and_changed(project, cli, atlas, atlas_settings, namespace):
    shop = Shop(project, atlas, atlas_settings, namespace)
    shop.enable("runs")
    cli.configure(shop.config)
    assert "7 tables and views" in cli("doctor").stdout
    cli("sync")
    assert shop.edges() == EDGES
    assert shop.has_pii("marts.revenue_by_customer.address")

    project.dbt("parse")
    done = cli("sync", expect=1)
    assert "it is not compiled" in done.stdout + done.stderr
    assert shop.edges() == EDGES

    # This time the tables are replaced, and the incremental model reads its own table.
    contacts = project.folder / "models/contacts.sql"
    contacts.write_text(contacts.read_text().replace("country from", "country, upper(email) as login from"))
    project.dbt("build", program="dbt-ol")
    cli("sync")
    assert shop.edges() == {**EDGES, "marts.stg_people.email > marts.customers.login": 1}
    assert all(map(shop.has_pii, ("marts.customers.login", "marts.customers.address")))
    assert shop.attribute("marts.customers", "owner") == "growth"
    assert shop.sync().changes == []
