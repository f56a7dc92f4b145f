"""Rules on a column's name, comment, kind and scope."""

import random
from dataclasses import replace

import pytest

from bridge.config.tags import TagSettings
from bridge.model import Column, Container, HiveNaming, Table, Tag
from bridge.model.scope import matches
from bridge.model.shape import HIVE
from bridge.state.origins import explain
from bridge.sync.planning.mapping import Mapper
from bridge.sync.planning.rules import TagRules

STAFF = Table(
    "staff",
    (
        Column("id", "int"),
        Column("Email", "string", tags=(Tag("level", "high"),)),
        Column("email_sent", "boolean", tags=(Tag("level", "high"),)),
        Column("notes", "string", "Free text.\nMay hold Personal Data, such as names."),
        Column("homePhone", "string"),
    ),
)
EVERYTHING = {"staff", *(column.name for column in STAFF.columns)}


def mapper(*rules, shape=HIVE):
    settings = TagSettings(rules=[rule if "ignore" in rule else {"classification": "PII", **rule} for rule in rules])
    return Mapper(shape, HiveNaming("ns"), TagRules(settings), "lake")


def classified(*rules, name="PII", table=STAFF, **options):
    """The origins of a classification, by the label of each entity that has it."""
    nodes = mapper(*rules, **options).table("hr", table).nodes
    return {node.label: node.annotations[f"tag:{name}"].origins for node in nodes if f"tag:{name}" in node.annotations}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"column": "*email*"}, {"Email", "email_sent"}),
        ({"column": "*email*", "except": "*_sent"}, {"Email"}),
        ({"column": ["email", "id"]}, {"Email", "id"}),
        ({"column": "staff"}, set()),
        ({"comment": "*personal data, such*"}, {"notes"}),
        ({"comment": "*"}, {"notes"}),
        ({"comment": "*personal*", "column": "id"}, set()),
        ({"looks_like": "personal"}, {"Email", "homePhone"}),
        ({"looks_like": ["phone", "name"]}, {"homePhone"}),
        ({"looks_like": "personal", "column": "e*"}, {"Email"}),
        ({"looks_like": "personal", "except": "lake/hr/staff/email"}, {"homePhone"}),
        ({"looks_like": "personal", "except": "lake/hr"}, set()),
        ({"looks_like": "personal", "except": ["lake/sales", "lake/hr/other/email"]}, {"Email", "homePhone"}),
        ({"scope": "lake/hr/*"}, EVERYTHING),
        ({"scope": "LAKE"}, EVERYTHING),
        ({"scope": "lake/hr", "except": "id"}, EVERYTHING - {"id"}),
        ({"scope": ["lake/hr/staff/id", "lake/hr"]}, EVERYTHING),
        ({"scope": "lake/*/staff/e*"}, {"Email", "email_sent"}),
        ({"scope": ["lake/sales/*", "other/hr", "lake/hr/pay"]}, set()),
        ({"scope": "lake/sales", "column": "id"}, set()),
        ({"key": "level", "column": "email"}, {"Email"}),
        ({"key": "level", "scope": "lake/sales"}, set()),
        ({"key": "level", "except": "*_sent"}, {"Email"}),
    ],
    ids=str,
)
def test_all_conditions_must_hold(rule, expected):
    assert classified(rule).keys() == expected


@pytest.mark.parametrize(("scope", "expected"), [("lake/hr", True), ("lake", True), ("lake/hr/*", False)])
def test_a_database_is_classified_only_if_the_scope_holds_it_whole(scope, expected):
    asset = mapper({"scope": scope}).container(HIVE.database, "hr", Container("hr"))

    assert bool(asset.head.annotations) is expected


def test_the_origins_name_each_tag_and_the_patterns_that_matched():
    rules = [{"column": ["id", "*mail"]}, {"looks_like": "personal", "scope": "lake/hr/*"}, {"key": "level"}]

    assert sorted(map(explain, classified(*rules)["Email"])) == [
        "rule column=*mail",
        "rule looks_like=email scope=lake/hr/*",
        "tag level",
    ]


def test_an_ignore_without_a_key_stops_later_rules_but_drops_no_tag():
    rules = [{"column": "id"}, {"column": ["id", "email"], "ignore": True}, {"scope": "lake/hr/staff/*"}]

    assert classified(*rules).keys() == EVERYTHING - {"staff", "Email"}
    assert classified(*rules, name="tag_level").keys() == {"Email", "email_sent"}
    assert "Email" in classified(*rules, {"key": "level"})


def test_a_source_that_only_annotates_gets_the_rules_on_what_it_tells():
    rules = [{"column": "id"}, {"looks_like": "phone"}, {"comment": "*personal*"}, {"key": "level", "column": "email"}]

    assert classified(*rules, shape=replace(HIVE, annotates=True)).keys() == {"notes", "Email"}


@pytest.mark.parametrize("seed", range(20))
def test_many_rules_match_as_each_would_alone(seed):
    rng = random.Random(seed)

    def text(letters):
        return "".join(rng.choices(letters, k=rng.randint(1, 3)))

    table = Table("t", tuple(Column(name, "string") for name in {text("ab[]|") for _ in range(30)}))
    rules = [{"column": text("aB*?[]|"), "except": text("ab*"), "classification": f"C{n}"} for n in range(20)]

    for node in mapper(*rules).table("hr", table).members:
        holding = (r for r in rules if matches(r["column"], node.label) and not matches(r["except"], node.label))
        assert set(node.annotations) == {f"tag:{rule['classification']}" for rule in holding}
