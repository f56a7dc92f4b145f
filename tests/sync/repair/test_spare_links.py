"""Racing writers link a column to its table twice, or a table to its database."""

import pytest

from bridge.model import Column
from tests.sync.builders import table, tags
from tests.sync.repair.racing import link_twice, times_listed

USERS = table("users", "id", Column("email", "string", tags=tags(pii="email")))


@pytest.mark.parametrize(("path", "link"), [("shop.users.email", "table"), ("shop.users", "db")])
def test_what_is_listed_twice_is_listed_once_again(catalog, atlas, entity, path, link):
    catalog.put("shop", USERS)
    catalog.put("other", USERS)
    catalog.sync()
    child, parent = entity(path), path.rpartition(".")[0]
    link_twice(atlas, child, link, entity(parent), entity(parent.replace("shop", "other")), 2)
    assert catalog.sync(backfill=True, dry_run=True).counts["duplicates_merged"] == 1
    assert times_listed(atlas, child, entity(parent)) > 1

    assert catalog.sync(backfill=True).counts["duplicates_merged"] == 1

    assert times_listed(atlas, child, entity(parent)) == 1
    assert not catalog.sync(backfill=True).changes


@pytest.mark.parametrize("live_edges", [1, 2])
def test_a_column_that_is_linked_twice_outlives_the_drop_of_another(catalog, atlas, live_edges):
    catalog.put("shop", table("users", *USERS.columns, "old"), table("other", "id"))
    catalog.sync()
    users, other = (atlas.get("hive_table", catalog.name("shop", name)) for name in ("users", "other"))
    email = atlas.get("hive_column", catalog.name("shop.users.email"))
    link_twice(atlas, email, "table", users, other, live_edges)

    catalog.put("shop", USERS)
    catalog.sync()

    assert atlas.by_guid(email)["status"] == "ACTIVE"
    assert atlas.column_names(atlas.by_guid(users)) == ["id", "email"]
    assert atlas.classifications(atlas.by_guid(email)).keys() == {"tag_pii"}

    catalog.put("shop", table("users", "id"))
    catalog.sync()
    assert atlas.column_names(users) == ["id"]
