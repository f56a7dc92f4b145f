"""Which nested fields become entities, and what passes between them and their column."""

import random

import pytest

from bridge.config.tags import TagSettings
from bridge.model import BridgeError, Column, HiveNaming, Table, Tag
from bridge.model.shape import HIVE
from bridge.sql.types import hive_type, hive_type_from_trino
from bridge.state.origins import explain
from bridge.sync.planning.diff import diff
from bridge.sync.planning.fields import MAX_FIELDS
from bridge.sync.planning.mapping import Mapper
from bridge.sync.planning.plan import Policy
from bridge.sync.planning.rules import TagRules

NAMING = HiveNaming("ns", folds_case=True)


def planned(*columns, pattern="*phone"):
    """The members by label."""
    rules = TagRules(TagSettings(rules=[{"column": pattern, "classification": "PII", "propagate": True}]))
    asset = Mapper(HIVE, NAMING, rules).table("db", Table("t", columns))
    return {node.label: node for node in diff(asset, None, Policy("glue", HIVE, NAMING)).asset.members}


def propagating(nodes, name="tag:PII"):
    return {label: node.annotations[name].propagate for label, node in nodes.items() if name in node.annotations}


def test_a_field_inherits_and_is_raised():
    column = Column("c", "array<struct<Home:map<string,struct<phone:string>>,city:string>>", tags=(Tag("level"),))

    nodes = planned(column)

    assert {label: node.level.type for label, node in nodes.items() if node.level is not HIVE.field} == {
        "c": "hive_column"
    }
    assert nodes["c.home.phone"].attributes["qualifiedName"] == "db.t.c.home.phone@ns"
    assert propagating(nodes) == {"c": False, "c.home.phone": True}
    assert propagating(nodes, "tag:tag_level").keys() == {"c", "c.home", "c.home.phone", "c.city"}
    assert list(map(explain, nodes["c"].annotations["tag:PII"].origins)) == ["field c.home.phone"]
    assert list(map(explain, nodes["c.city"].annotations["tag:tag_level"].origins)) == ["column c"]


def test_glue_and_athena_give_the_same_fields():
    glue = hive_type("struct<`Home Phone`:string,u:uniontype<int,struct<a:int>>>")
    athena = hive_type_from_trino(
        'row("home phone" varchar, u row(tag tinyint, field0 integer, field1 row(a integer)))'
    )

    assert glue.startswith("struct<`Home Phone`:string,")
    assert list(planned(Column("c", glue))) == list(planned(Column("c", athena)))
    assert "c.home phone" in planned(Column("c", glue))


@pytest.mark.parametrize("name", ["`a.b`", "taken", "x" * 5000, "`x~parked01234567`"], ids=lambda name: name[:8])
def test_the_column_stands_for_a_field_that_cannot_be_named(name):
    nodes = planned(Column("c", f"struct<{name}:struct<phone:string>>"), Column("c.taken", "int"))

    assert (set(nodes), propagating(nodes)) == ({"c", "c.taken"}, {"c": True})


def test_the_deepest_fields_are_the_first_to_be_over_the_limit():
    wide = ",".join(f"f{number}:int" for number in range(MAX_FIELDS - 1))

    nodes = planned(Column("c", "struct<home:struct<phone:string>>"), Column("wide", f"struct<{wide}>"))

    assert (len(nodes), propagating(nodes)) == (MAX_FIELDS + 2, {"c": False, "c.home": True})


def test_a_table_of_too_many_fields_is_refused():
    wide = ",".join(f"f{number}:int" for number in range(10_000))

    with pytest.raises(BridgeError, match="limit of 50,000"):
        planned(*(Column(f"c{number}", f"struct<{wide}>") for number in range(1000)))


@pytest.mark.parametrize("seed", range(20))
def test_a_classification_propagates_from_exactly_what_lies_in_a_match(seed):
    rng = random.Random(seed)

    def struct(depth):
        inner = (f"{name}:{struct(depth - 1) if depth and rng.random() < 0.5 else 'int'}" for name in "abx")
        return rng.choice(("struct<{}>", "array<struct<{}>>")).format(",".join(inner))

    nodes = planned(*(Column(name, struct(2)) for name in "ax"), pattern="x")

    assert propagating(nodes) == {"a": False} | {label: True for label in nodes if "x" in label}
