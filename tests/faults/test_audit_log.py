"""What the audit log may prove, and what a run does without it. The steward shares the bridge's login."""

import pytest

from bridge.model import Column
from tests.faults.users import EMAIL, ID, USERS, with_columns
from tests.support.proxy import Fault, Reply
from tests.sync.builders import tags

TAGGED_ID = ID._replace(tags=tags(pii="id"))


@pytest.mark.parametrize(
    "outcome", [Reply(403, {"errorCode": "ATLAS-403-00-001"}), Reply(500), Fault.RESET], ids=["403", "500", "no-reply"]
)
def test_a_table_is_synced_though_its_log_cannot_be_read(load, proxy, atlas, entity, outcome):
    load(USERS)
    atlas.add_classification(entity("shop.users.id"), "tag_pii")
    proxy.hook = lambda request: outcome if request.path.endswith("/audit") else None

    report = load(with_columns(TAGGED_ID, EMAIL, Column("phone", "string", tags=tags(pii="phone"))))

    assert "tag_pii" in atlas.classifications(entity("shop.users.phone"))
    assert ["audit log" in warning.cause for warning in report.warnings] == [True]


def test_a_term_and_metadata_that_we_took_off_and_a_person_put_back_are_theirs(load, catalog, atlas, entity, namespace):
    atlas.define_business_metadata("Stewardship", ["team"])
    catalog.config["tags"] = {"rules": [{"key": "team", "business_metadata": "Stewardship.team"}]}
    load(USERS)
    load(with_columns(ID._replace(tags=tags(team="crm"), terms=((namespace, "Customer"),)), EMAIL))
    load(USERS)
    column = entity("shop.users.id")
    atlas.add_term(column, f"{namespace}/Customer")
    atlas.set_business_metadata(column, "Stewardship", {"team": "governance"})

    load(USERS, backfill=True)

    assert atlas.terms(column) == {f"{namespace}/Customer"}
    assert atlas.business_metadata(column) == {"Stewardship": {"team": "governance"}}


def test_a_tag_that_we_gave_up_applying_belongs_to_the_person_who_did(load, die, atlas, entity, monkeypatch):
    monkeypatch.setattr("bridge.sync.repair.lost_ownership.STRAGGLING_MILLISECONDS", 0)
    load(USERS)
    die(with_columns(TAGGED_ID, EMAIL), lambda request: request.path.endswith("classification"))
    load(USERS)
    atlas.add_classification(entity("shop.users.id"), "tag_pii")

    load(USERS, backfill=True)

    assert "tag_pii" in atlas.classifications(entity("shop.users.id"))
