"""Properties of the pure parts: tag rules, mapping, planning and the guard."""

import re

from hypothesis import given
from hypothesis import strategies as st

from bridge.atlas.stored import GROUP, Stored
from bridge.config.tags import TagSettings
from bridge.model import PARAMETER, Column, Naming, Scope, Table, Tag
from bridge.model.shape import HIVE
from bridge.sync.planning.diff import diff
from bridge.sync.planning.losses import losses_of, withholding
from bridge.sync.planning.mapping import Mapper
from bridge.sync.planning.ownership import with_ownership
from bridge.sync.planning.plan import Policy
from bridge.sync.planning.rules import TagRules
from bridge.sync.writing.payload import Payload

NAMING = Naming("ns", folds_case=True)
POLICY = Policy("glue", HIVE, NAMING, now=0, grace=0)
RULES = TagRules(TagSettings(rules=[{"key": "aws:*", "ignore": True}, {"key": "pii", "classification": "PII"}]))
MAPPER = Mapper(HIVE, NAMING, RULES)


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


def planned(table, stored, allowed=()):
    return with_ownership(withholding(diff(MAPPER.table("db", table), stored, POLICY), allowed), POLICY)


def as_created(table):
    """The request that creates a table, read back as an entity."""
    first = planned(table, None)
    payload = Payload(first, POLICY)
    head, *members = [payload.head(None, listing_columns=True), *map(payload.member, first.steps[1:])]
    for entity in (head, *members):
        entity["status"] = "ACTIVE"
        for tag in entity.get("classifications", ()):
            tag["entityGuid"] = entity["guid"]
    head["businessAttributes"] = {GROUP: {"glue": first.final.encode()}}
    return Stored(head, {member["guid"]: Stored(member) for member in members})


def taken_away(plan):
    """Each (member key, annotation) that the plan detaches, drops with its column, or lets fall back to the table's."""
    detached = {(step.node.key, name) for step in plan.steps if step.before for name in step.detach}
    on_table = plan.before.classifications
    dropped = ((member.key, name) for member in plan.drops for name in member.stored.classifications)
    inherited = plan.asset.head.annotations
    refreshed = ((step, each) for step in plan.steps[1:] for each in step.refresh if each.id in inherited)
    detached |= {
        (step.node.key, each.id)
        for step, each in refreshed
        if {*each.origins} <= {*inherited[each.id].origins}
        and on_table.get(each.name, {}).get("attributes") != step.before.classifications[each.name]["attributes"]
    }
    return detached | {(key, f"tag:{name}") for key, name in dropped if name not in on_table}


@given(tables)
def test_what_was_just_written_needs_no_change(table):
    assert not planned(table, as_created(table)).changes_content


def test_a_databases_tag_stays_inherited_while_its_removal_waits():
    def inheriting(*tags):
        return Table("t", (Column("a", "int", tags=tags),), tags=tags, inherited=tags)

    stored = as_created(inheriting(Tag("env", "a")))
    waiting = planned(inheriting(), stored)
    allowed = planned(inheriting(), stored, {removal.place for removal in waiting.withheld})

    assert waiting.withheld and waiting.final == waiting.held
    assert allowed.final.inherited == ()


@given(tables, tables)
def test_a_plan_ends_with_exactly_the_sources_columns_and_tags(old, new):
    stored = as_created(old)

    result = planned(new, stored, {removal.place for removal in planned(new, stored).withheld})

    assert result.finished_fingerprint
    assert [step.node for step in result.steps] == list(result.asset.nodes)
    fates = [step.stored.guid for step in result.steps[1:] if step.stored]
    fates += [member.stored.guid for member in (*result.drops, *result.in_the_way)]
    assert sorted(fates) == sorted(stored.members)
    for step in result.steps:
        held = {f"tag:{name}" for name in step.before.classifications} if step.before else set()
        assert (held - set(step.detach)) | {annotation.id for annotation in step.attach} == set(step.node.annotations)


@given(tables, tables)
def test_the_guard_sees_all_that_a_plan_takes_away(old, new):
    plan = diff(MAPPER.table("db", new), as_created(old), POLICY)

    losses = losses_of(Scope("lake", "db", "t"), plan.removals, lambda origin: False)

    assert {removal.place for removal in plan.removals} == taken_away(plan)
    assert {loss.annotation for loss in losses} == {name for _, name in taken_away(plan)}


@given(tables, tables, st.randoms())
def test_nothing_goes_that_the_guard_has_not_allowed_and_the_rest_stays_ours(old, new, random):
    stored = as_created(old)
    allowed = {removal.place for removal in planned(new, stored).withheld if random.random() < 0.5}

    result = planned(new, stored, allowed)

    assert taken_away(result) <= allowed
    assert all(each.annotation in result.final.owned[each.key].annotations for each in result.withheld)
    assert bool(result.finished_fingerprint) == (not result.withheld)


@given(tables, tables)
def test_each_new_annotation_is_recorded_as_ours_before_it_is_applied(old, new):
    result = planned(new, as_created(old))

    for step in result.steps:
        assert all(annotation.id in result.interim.owned[step.node.key].annotations for annotation in step.attach)


@given(tables, tables)
def test_what_could_not_be_read_is_never_removed(old, new):
    asset = MAPPER.table("db", new._replace(all_columns=False, all_tags=False))

    result = diff(asset, as_created(old), POLICY)

    assert not (result.drops or result.removals or any(step.detach for step in result.steps))


@given(tables, st.randoms())
def test_the_fingerprint_ignores_the_order_of_tags_and_those_that_mean_nothing(table, random):
    noisy = [*table.tags, Tag("aws:stack", "x"), Tag("metadata_location", "00042.json", PARAMETER)]
    random.shuffle(noisy)

    def fingerprint(**fields):
        return MAPPER.table("db", table._replace(**fields)).fingerprint

    assert fingerprint(tags=tuple(noisy)) == fingerprint() != fingerprint(description="new")


@given(st.text(), st.text())
def test_without_a_rule_a_tag_can_only_become_a_tag_classification(key, value):
    (annotation,) = TagRules(TagSettings()).effects((Tag(key, value),)).annotations.values()

    assert re.fullmatch(r"tag_\w*", annotation.name) and not annotation.propagate


def test_default_names():
    annotations = RULES.effects((Tag("Cost--Center", "2"), Tag("cost center", "1"), Tag("Größe", "L"))).annotations

    assert {annotation.name: annotation.values for annotation in annotations.values()} == {
        "tag_cost_center": {"value": "1, 2"},
        "tag_größe": {"value": "L"},
    }
