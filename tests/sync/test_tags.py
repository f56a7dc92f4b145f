"""Cloud tags become classifications, attributes, terms and business metadata, in step with the source."""

import pytest

from bridge.model import PARAMETER, Column, ConfigError, Tag
from tests.sync.builders import table, tags


@pytest.fixture
def rules(catalog, namespace):
    catalog.config["tags"] = {
        "define": {"Personal": {"parent": "Guarded", "description": "Personal data"}, "Guarded": None},
        "rules": [
            {"key": "sensitivity", "value": ["pii", "personal"], "classification": "Personal", "propagate": True},
            {"key": "aws:*", "ignore": True},
            {"key": "owner", "attribute": "owner"},
            {"key": "term", "term": f"{namespace}/{{value}}"},
            {"key": "cost-center", "business_metadata": "Finance.costCenter"},
        ],
    }


def test_every_kind_of_rule_is_added_changed_and_removed(catalog, atlas, entity, namespace, proxy, rules):
    def state():
        orders = entity("shop.orders")
        finance = atlas.business_metadata(orders).get("Finance", {})
        return set(atlas.classifications(orders)), orders["attributes"]["owner"], atlas.terms(orders), finance

    def sync(sensitivity=None, owner=None, term=None, cost=None):
        values = {"Sensitivity": sensitivity, "owner": owner, "term": term, "cost-center": cost, "aws:stack": "x"}
        catalog.put("shop", table("orders", tags=tags(**{key: value for key, value in values.items() if value})))
        catalog.sync()
        proxy.clear()
        catalog.sync(backfill=True)
        assert proxy.writes == []

    sync("PII", "sales", "Revenue", "42")
    assert state() == ({"Personal"}, "sales", {f"{namespace}/Revenue"}, {"costCenter": "42"})
    sync("public", "finance", "Net v1.2", "43")
    assert state() == ({"tag_sensitivity"}, "finance", {f"{namespace}/Net v1_2"}, {"costCenter": "43"})
    sync()
    assert state() == (set(), None, set(), {})
    sync("personal", cost="44")
    assert state() == ({"Personal"}, None, set(), {"costCenter": "44"})
    assert entity("shop.orders")["classifications"][0]["propagate"] is True
    assert atlas.typedef("Personal")["superTypes"] == ["Guarded"]


def test_a_new_column_is_created_with_its_tags(catalog, proxy, rules):
    catalog.put("shop", table("orders", "id"))
    catalog.sync()
    catalog.put("shop", table("orders", "id", Column("email", "string", tags=(Tag("sensitivity", "pii", PARAMETER),))))
    proxy.clear()

    catalog.sync()

    sent = [item for write in proxy.writes if write.is_upsert for item in write.json()["entities"]]
    (email,) = [item for item in sent if item["attributes"]["name"] == "email"]
    assert [tag["typeName"] for tag in email["classifications"]] == ["Personal"]


def test_a_changed_rule_applies_without_a_backfill(catalog, atlas, entity, rules):
    configured = catalog.config.pop("tags")
    catalog.put("shop", table("orders", tags=tags(sensitivity="pii")))
    catalog.sync()
    assert entity("shop.orders")["classifications"][0]["propagate"] is False
    catalog.config["tags"] = configured

    catalog.sync(allow_deletes=1)

    assert atlas.classifications(entity("shop.orders")).keys() == {"Personal"}


def test_plan_lists_the_definitions_that_it_would_create(catalog, atlas, namespace, proxy):
    catalog.config["tags"] = {"define": {namespace: {}}, "rules": [{"key": "term", "term": f"{namespace}/{{value}}"}]}
    catalog.put("shop", table("orders", tags=tags(term="Revenue", **{namespace: "x"})))

    report = catalog.sync(dry_run=True)

    assert {change.name for change in report.types} >= {namespace, f"tag_{namespace}", f"{namespace}/Revenue"}
    assert proxy.writes == []


def test_an_aspects_fields_become_attributes_and_the_definition_grows(catalog, atlas, entity, namespace):
    for fields in ({"level": "1"}, {"checked by": "ops"}):
        catalog.put("shop", table("orders", tags=(Tag(namespace, "", "aspect", tuple(fields.items())),)))
        catalog.sync()

    attributes = atlas.classifications(entity("shop.orders"))[f"tag_{namespace}"]
    assert {name: value for name, value in attributes.items() if value} == {"checked_by": "ops"}


def test_an_unknown_classification_stops_the_run_before_any_write(catalog, proxy):
    catalog.config["tags"] = {"define": {"Confidential": {}}, "rules": [{"key": "a", "classification": "Confidentail"}]}
    catalog.put("shop", table("orders"))

    with pytest.raises(ConfigError, match=r"tags.rules\[0\].classification.*Did you mean 'Confidential'"):
        catalog.sync()
    assert proxy.writes == []


def test_no_credential_in_free_text_reaches_atlas_or_the_report(catalog, proxy):
    column = Column(
        "login", "struct<token:varchar(10)>", "see postgres://app:hunter2@db/x", tags(note="password=hunter2")
    )
    catalog.put("shop", table("orders", column, attributes={"parameters": {"url": "jdbc:x://db?pwd=hunter2&a=b"}}))

    report = catalog.sync()

    sent = "".join(write.text for write in proxy.writes)
    assert "hunter2" not in sent + str(report.to_json())
    assert "struct<token:varchar(10)>" in sent


def test_a_classification_that_atlas_refuses_fails_its_table(catalog, atlas):
    mandatory = {"name": "level", "typeName": "string", "isOptional": False, "cardinality": "SINGLE"}
    atlas.create_typedefs(classificationDefs=[{"name": "NeedsLevel", "attributeDefs": [mandatory]}])
    catalog.config["tags"] = {"rules": [{"key": "pii", "classification": "NeedsLevel"}]}
    catalog.put("shop", table("users"))
    catalog.sync()
    catalog.put("shop", table("users", tags=tags(pii="yes")))

    (failure,) = catalog.sync(expect=1).failures

    assert "NeedsLevel.level" in failure.cause
