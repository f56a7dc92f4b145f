"""A large database shares its tables' columns among the writers, with the same result as one writer's."""

import pytest

from bridge.model import Column
from tests.support.content import content
from tests.support.memory import MemoryCatalog
from tests.support.proxy import Fault
from tests.sync.builders import table, tags

COLUMNS = (Column("id", "int"), Column("email", "string", tags=tags(pii="email")))
TABLES = [table(f"t{number}", *COLUMNS, tags=tags(tier="gold")) for number in range(25)]


def is_only_columns(request):
    return request.is_write and b"hive_column" in (request.body or b"") and b'"hive_table"' not in request.body


@pytest.fixture
def alone(atlas_settings, atlas, namespace):
    """What one writer makes of the tables."""
    catalog = MemoryCatalog({**atlas_settings, "max_writers": 1}, f"one{namespace[2:]}")
    catalog.put("shop", *TABLES)
    catalog.sync()
    return content(atlas, catalog.namespace)


@pytest.mark.parametrize("dies", [False, True])
def test_shared_tables_end_up_whole(catalog, atlas, proxy, alone, dies):
    catalog.put("shop", *TABLES)
    if dies:
        catalog.atlas_settings["retries"] = 0
        proxy.hook = lambda request: Fault.RESET if is_only_columns(request) else None
        catalog.sync(expect=1)
        proxy.hook = None

    catalog.sync()

    assert any(map(is_only_columns, proxy.requests))
    assert content(atlas, catalog.namespace) == alone
    proxy.clear()
    catalog.sync(backfill=True)
    assert proxy.writes == []


def test_a_cap_of_one_writer_shares_nothing(catalog, proxy):
    catalog.atlas_settings["max_writers"] = 1
    catalog.put("shop", *TABLES)

    assert catalog.sync().counts["columns_added"] == 50
    assert not any(map(is_only_columns, proxy.requests))


def test_a_first_load_creates_two_tables_a_request_with_their_tags(catalog, proxy):
    columns = [Column(f"c{number}", "int", tags=tags(tier="gold")) for number in range(20)]
    catalog.put("shop", *(table(f"t{n}", *columns, location=f"s3://lake/shop/t{n}/") for n in range(6)))

    catalog.sync()

    writes = [request for request in proxy.writes if request.is_upsert or "entity/guid" in request.path]
    kinds = [request.json()["entities"][0]["typeName"] for request in writes]
    assert kinds == ["hive_db", *["hive_table"] * 3, "aws_s3_v2_bucket", "atlas_bridge_flow"]
    assert not any("lassification" in request.path for request in proxy.requests)
