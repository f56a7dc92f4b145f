"""A steward can edit our business metadata on the Properties tab. That costs no classification, and can be mended."""

import re

import pytest

from bridge.model import Column
from bridge.state.group import NOTICE, SHARED_ATTRIBUTES, reader_attributes
from tests.sync.builders import table, tags

GROUP = "atlas_bridge"
EMAIL = Column("email", "string", tags=tags(pii="email"))
PHONE = Column("phone", "string", tags=tags(pii="phone"))
SHARED = [*NOTICE, "format", "catalog", "name_key", "stable_key"]
WRITTEN = [*SHARED, "memory", "memory_fingerprint"]
EDITS = [
    *({name: "by hand"} for name in (*SHARED_ATTRIBUTES, *reader_attributes("memory"))),
    *({name: None} for name in WRITTEN),
    dict.fromkeys(WRITTEN),
    {"format": "7"},
    {"memory": "by hand", "memory_fingerprint": None},  # Nothing proves which logged record is the right one.
]


def follow_remedies(atlas, entity, report):
    """Returns the attributes that the failures said to remove."""
    named = []
    for scope, cause in report.failures:
        named += re.findall(r"Remove `(\w+)` from the business metadata", cause)
        path = ".".join(filter(None, (scope.database, scope.table)))
        atlas.save_business_metadata(entity(path), GROUP, {named[-1]: None})
    return sorted(named)


def test_every_edit_is_undone_or_names_its_remedy(catalog, atlas, entity, proxy):
    def put(*columns):
        catalog.put("shop", *(table(name, *columns, stable_id=name) for name in edits))

    def shared(name):
        group = entity(f"shop.{name}")["businessAttributes"][GROUP]
        return {attribute: group.get(attribute) for attribute in (*SHARED, "missing_since")}

    edits = {f"t{number}": edit for number, edit in enumerate(EDITS)}
    put(EMAIL)
    catalog.sync()
    before = {name: shared(name) for name in edits}
    for name, edit in edits.items():
        atlas.add_classification(entity(f"shop.{name}.email"), "Reviewed", {"by": "stewards"})
        atlas.save_business_metadata(entity(f"shop.{name}"), GROUP, edit)

    assert follow_remedies(atlas, entity, catalog.sync(expect=1)) == ["catalog", "format", "memory"]
    catalog.sync()

    assert {name: shared(name) for name in edits} == before
    assert before["t0"].items() >= NOTICE.items()
    put(EMAIL, PHONE)  # A record that is needed only for a change is found to be damaged only now.
    assert follow_remedies(atlas, entity, catalog.sync(expect=1)) == ["kept"]
    assert catalog.sync().warnings == []
    for name in edits:
        assert atlas.classifications(entity(f"shop.{name}.email")).keys() == {"tag_pii", "Reviewed"}
        assert atlas.classifications(entity(f"shop.{name}.phone")).keys() == {"tag_pii"}
    proxy.clear()
    catalog.sync()
    assert proxy.writes == []


@pytest.mark.parametrize("value", [None, "by hand"])
def test_a_restored_record_follows_a_rename_and_still_knows_our_classifications(catalog, atlas, entity, value):
    catalog.put("shop", table("users", EMAIL._replace(stable_id="1"), incarnation="first"))
    catalog.sync()
    atlas.add_classification(entity("shop.users.email"), "Reviewed", {"by": "stewards"})
    atlas.save_business_metadata(entity("shop.users"), GROUP, {"memory": value})
    catalog.put("shop", table("users", Column("contact", "string", stable_id="1"), incarnation="first"))

    planned, done = catalog.sync(dry_run=True), catalog.sync()

    assert planned.counts["columns_renamed"] == 1
    assert ["atlas_bridge.memory was edited" in cause for _, cause in done.warnings] == [True]
    assert atlas.classifications(entity("shop.users.contact")).keys() == {"Reviewed"}


def test_a_database_gets_its_business_metadata_back(catalog, atlas, entity):
    catalog.put("shop", table("users", EMAIL))
    catalog.sync()
    key = entity("shop")["businessAttributes"][GROUP]["catalog_key"]
    atlas.save_business_metadata(entity("shop"), GROUP, {"catalog_key": None})

    catalog.sync()

    assert entity("shop")["businessAttributes"][GROUP]["catalog_key"] == key


def test_an_edited_time_of_going_missing_starts_the_wait_again(catalog, atlas, entity, clock):
    catalog.config["deletes"] = {"after": "1h"}
    catalog.put("shop", table("old", EMAIL))
    catalog.sync()
    catalog.tables["shop"] = {}
    catalog.sync()
    atlas.save_business_metadata(entity("shop.old"), GROUP, {"missing_since": "last week"})

    assert catalog.sync().counts["tables_missing"] == 1
    assert entity("shop.old")
    clock(2)
    catalog.sync()
    assert not entity("shop.old")
