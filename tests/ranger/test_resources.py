"""What tagsync's mappers make of a name."""

import pytest

from bridge.ranger.resources import Resource, resource_of, why_unmappable


@pytest.mark.parametrize(
    ("type_name", "name", "service", "values"),
    [
        ("hive_db", "crm@prod", "prod_hive", {"database": "crm"}),
        ("hive_table", "crm.People@Prod", "Prod_hive", {"database": "crm", "table": "People"}),
        ("hive_column", "crm.t.card#@prod", "prod_hive", {"database": "crm", "table": "t", "column": "card#"}),
        ("hive_column", "crm.t.@home@prod", "prod_hive", {"database": "crm", "table": "t", "column": "@home"}),
        ("kafka_topic", "shop.orders.v1@prod", "prod_kafka", {"topic": "shop.orders.v1"}),
        ("trino_schema", "hive.crm@prod", "prod_trino", {"catalog": "hive", "schema": "crm"}),
        ("trino_column", "h.s.t.c@prod", "prod_trino", {"catalog": "h", "schema": "s", "table": "t", "column": "c"}),
    ],
)
def test_a_plain_name_maps_to_its_resource(type_name, name, service, values):
    assert resource_of(type_name, name) == Resource(service, tuple(values.items()))
    assert why_unmappable(type_name, name) is None


@pytest.mark.parametrize("type_name", ["kafka_field", "rdbms_column", "aws_s3_v2_object", "iceberg_table"])
def test_a_type_without_a_mapper_has_no_resource_and_no_fault(type_name):
    assert resource_of(type_name, "a.`b.c`@prod") is None
    assert why_unmappable(type_name, "a.`b.c`@prod") is None


@pytest.mark.parametrize(
    ("type_name", "name", "last_value", "cause"),
    [
        ("hive_column", "crm.t.`a.b`@prod", "`a", "holds a dot"),
        ("hive_column", "crm.t.contact.phone@prod", "contact", "holds a dot"),
        ("hive_column", "crm.`t.old`.c@prod", "old`", "holds a dot"),
        ("hive_column", "crm.t.`a``b`@prod", "`a``b`", "backticks"),
        ("hive_column", "crm.t.`card#`@prod", "`card#`", "backticks"),
        ("hive_column", "crm.t.paid?@prod", "paid?", "holds ?, which Ranger takes for a wildcard"),
        ("hive_column", "crm.t.c", None, "no namespace"),
        ("hive_column", "crm.t.c@", None, "no namespace"),
        ("hive_column", "crm..c@prod", None, "database.table.column@namespace"),
        ("trino_column", "h.s.t.`a.b`@prod", None, "holds a dot"),
        ("trino_catalog", "hive", "hive", "no namespace"),
        ("kafka_topic", "orders", None, "no namespace"),
    ],
)
def test_a_name_that_maps_wrongly_or_not_at_all_has_a_cause(type_name, name, last_value, cause):
    resource = resource_of(type_name, name)
    assert (resource and resource.values[-1][1]) == last_value
    assert cause in why_unmappable(type_name, name)
