"""Properties of the pure parts: tag rules, mapping, planning and the guard."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.claims import Applied, Claim
from bridge.atlas.mapping import Mapper
from bridge.atlas.stored import GROUP, Stored
from bridge.config.tags import TagSettings
from bridge.model import PARAMETER, Column, Naming, Scope, Table, Tag
from bridge.model.shape import HIVE
from bridge.sync.guard import Census, Loss, hold
from bridge.sync.payload import Payload
from bridge.sync.plan import Policy, plan
from bridge.sync.rules import TagRules

NAMING = Naming("ns", folds_case=True)
POLICY = Policy("glue", HIVE, NAMING, now=0, grace=0)
RULES = TagRules(TagSettings(rules=[{"key": "aws:*", "ignore": True}, {"key": "pii", "classification": "PII"}]))
MAPPER = Mapper(HIVE, NAMING, RULES.mark)


def records(record, **fields):
    """Unlike st.builds, it leaves a named tuple's other fields at their defaults."""
    return st.fixed_dictionaries(fields).map(lambda values: record(**values))


tag_sets = st.lists(
    records(Tag, key=st.sampled_from(["pii", "env", "Env", "aws:x"]), value=st.sampled_from("ab")), max_size=3
).map(tuple)
columns = records(
    Column,
    name=st.sampled_from(["a", "b", "c", "d.e"]),
    type=st.sampled_from(["int", "string", None]),
    description=st.none() | st.just("About it"),
    tags=tag_sets,
    partition_key=st.booleans(),
    stable_id=st.none() | st.sampled_from("123"),
)
tables = records(
    Table,
    name=st.just("t"),
    columns=st.lists(columns, max_size=4, unique_by=(lambda c: c.name, lambda c: c.stable_id or c.name)).map(tuple),
    tags=tag_sets,
    owner=st.none() | st.just("sales"),
    incarnation=st.sampled_from("12"),
)


def as_created(table):
    """The request that creates a table, read back as an entity."""
    first = plan(MAPPER.table("db", table), None, POLICY)
    payload = Payload(first, POLICY)
    head, *members = [payload.head(None, listing_columns=True), *map(payload.member, first.steps[1:])]
    for entity in (head, *members):
        entity["status"] = "ACTIVE"
        for tag in entity.get("classifications", ()):
            tag["entityGuid"] = entity["guid"]
    head["businessAttributes"] = {GROUP: {"glue": first.claim.encode()}}
    return Stored(head, {member["guid"]: Stored(member) for member in members})


@given(tables)
def test_what_was_just_written_needs_no_change(table):
    assert not plan(MAPPER.table("db", table), as_created(table), POLICY).changes_content


@given(tables, tables)
def test_a_plan_ends_with_exactly_the_sources_columns_and_tags(old, new):
    asset, stored = MAPPER.table("db", new), as_created(old)
    everything = {removal[:2] for removal in plan(asset, stored, POLICY).postponed}

    result = plan(asset, stored, POLICY, everything)

    assert result.settles
    assert [step.node for step in result.steps] == list(asset.nodes)
    fates = [step.stored.guid for step in result.steps[1:] if step.stored]
    fates += [member.stored.guid for member in (*result.drops, *result.in_the_way)]
    assert sorted(fates) == sorted(stored.members)
    for step in result.steps:
        held = {f"tag:{name}" for name in step.before.classifications} if step.before else set()
        assert (held - set(step.detach)) | {mark.id for mark in step.attach} == set(step.node.marks)


@given(tables, tables)
def test_no_tag_goes_without_the_guards_leave_and_each_new_one_is_claimed_first(old, new):
    result = plan(MAPPER.table("db", new), as_created(old), POLICY)

    assert not any(step.detach for step in result.steps)
    assert all(mark.id in result.interim.applied[step.node.key].marks for step in result.steps for mark in step.attach)


@given(tables, tables)
def test_what_could_not_be_read_is_never_removed(old, new):
    result = plan(MAPPER.table("db", new._replace(all_columns=False, all_tags=False)), as_created(old), POLICY)

    assert not (result.drops or result.postponed or any(step.detach for step in result.steps))


@given(tables, st.randoms())
def test_the_fingerprint_ignores_the_order_of_tags_and_those_that_mean_nothing(table, random):
    noisy = [*table.tags, Tag("aws:stack", "x"), Tag("metadata_location", "00042.json", PARAMETER)]
    random.shuffle(noisy)

    def fingerprint(**fields):
        return MAPPER.table("db", table._replace(**fields)).fingerprint

    assert fingerprint(tags=tuple(noisy)) == fingerprint() != fingerprint(description="new")


@given(st.text(), st.text())
def test_without_a_rule_a_tag_can_only_become_a_tag_classification(key, value):
    (mark,) = TagRules(TagSettings()).mark((Tag(key, value),)).marks.values()

    assert re.fullmatch(r"tag_\w*", mark.name) and not mark.propagate


def test_default_names():
    marks = RULES.mark((Tag("Cost--Center", "2"), Tag("cost center", "1"), Tag("Größe", "L"))).marks

    assert {mark.name: mark.values for mark in marks.values()} == {
        "tag_cost_center": {"value": "1, 2"},
        "tag_größe": {"value": "L"},
    }


@given(
    st.dictionaries(
        st.text(),
        records(Applied, attributes=st.just(("type",)), marks=st.dictionaries(st.text(), st.just(("tag:a",)))),
    )
)
def test_a_claim_is_read_as_it_was_written(applied):
    claim = Claim("db", 't"', applied, {".a": "1"}, incarnation="1", rebuilt_at=1.5)

    assert Claim.decode(claim.encode()) == claim


@pytest.mark.parametrize(
    ("deletes", "staying", "allowance", "is_held"),
    [
        (10, 0, 0, False),
        (11, 44, 0, False),
        (11, 43, 0, True),
        (11, 0, 11, False),
        (500, 10**6, 0, False),
        (501, 10**6, 500, True),
    ],
)
def test_the_guards_thresholds(deletes, staying, allowance, is_held):
    pending = [Loss(Scope("lake", "db", f"t{number}")) for number in range(deletes)]

    waiting, _ = hold(pending, {"lake": Census(staying)}, allowance)

    assert len(waiting) == (deletes if is_held else 0)
