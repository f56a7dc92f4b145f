import json

import pytest

from bridge.events.scopes import FOLLOW_UP, follow_ups, in_follow_up
from bridge.model import Scope
from bridge.sources.base import Hints
from tests.sources.dataplex.reading import (
    DATABASE,
    GROUP,
    readers,
)
from tests.support.google_catalog import FakeDataplex, group_path, number_of

UUID = "0b9e1c52-7a44-4e0b-9a57-1f0e6c1d2a33"
BIGQUERY_ENTRY = f"{group_path(number_of('shop'), 'us', '@bigquery')}/entries/{UUID}"
TOPIC_ENTRY = f"{group_path(number_of('shop'), 'global', '@pubsub')}/entries/{UUID}"


@pytest.mark.parametrize(
    ("entry", "name", "expected"),
    [
        (BIGQUERY_ENTRY, "bigquery:shop.sales.`my orders`", [("shop.sales", "my orders")]),
        (BIGQUERY_ENTRY, "bigquery:shop.logs.e_20261231", [("shop.logs", "e_*")]),
        (BIGQUERY_ENTRY, "bigquery:shop.sales", [("shop.sales", None)]),
        (BIGQUERY_ENTRY, "bigquery:other.sales.orders", []),
        (TOPIC_ENTRY, "pubsub:topic:shop.orders", [("shop.global.@pubsub", "orders")]),
        (f"{GROUP}/entries/a/b", "", [(DATABASE, "a/b")]),
        (f"{GROUP}/entries/copy", "bigquery:shop.sales.orders", [(DATABASE, "copy")]),
        (f"{group_path('123', 'europe-west1', 'landing')}/entries/a", None, [(DATABASE, "a")]),
        (f"{group_path('shop', 'us', '@spanner')}/entries/{UUID}", "", [("shop.us.@spanner", None)]),
        (f"{group_path('shop', 'us', '@dataplex')}/entries/projects/1/locations/us/glossaries/g/terms/t", "", []),
        (["nonsense"], 7, []),
    ],
)
@pytest.mark.parametrize("spelling", ["fullyQualifiedName", "fullQualifiedName"])
def test_the_change_feed_names_scopes(entry, name, expected, spelling):
    fake = FakeDataplex()
    fake.address = "127.0.0.1:0"  # Never dialled: this makes no call.
    event = {"entryName": entry, spelling: name, "attributes": {"entry_change_type": "UPDATED"}}

    scopes = [scope for source in readers(fake) for scope in source.scopes_for(event)]

    assert [scope._replace(hint="") for scope in scopes] == [
        Scope("gcp", database, table, exact=True) for database, table in expected
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [("shop.logs.e_20260107", ["e_*"]), ("shop.logs.plain", ["plain"]), ("shop.logs", []), ("shop.lake.raw.t", ["t"])],
)
def test_one_message_costs_a_handful_of_calls(dataplex, name, read):
    names = ["shop.logs", "shop.logs.plain", *(f"shop.logs.e_202601{day:02}" for day in range(1, 31))]
    made = {each: dataplex.put_bigquery(each, location="us-central1") for each in names}
    made["shop.lake.raw.t"] = dataplex.put_biglake("shop.lake.raw.t")
    event = {"entryName": made[name], "fullyQualifiedName": dataplex.entries[made[name]].fully_qualified_name}
    others, source = readers(dataplex)
    (scope,) = in_follow_up(json.loads(follow_ups(source.scopes_for(event))[0])[FOLLOW_UP])
    others.hints = source.hints = Hints([scope], lambda *_: {})

    source.database(scope.database)
    found = source.tables_named(scope.database, [scope.table]) if scope.table else source.tables(scope.database, bool)

    assert [table.name for table in found] == read
    assert dataplex.calls.total() <= 4
    assert not others.covers(scope.database)
