"""Values that fall back to inherited ones, and the grace period. None of it needs a server."""

from dataclasses import replace

import pytest

from bridge.atlas.stored import GROUP
from bridge.model import Column
from bridge.sources.glue.lf_tags import TableTags, tags_of
from bridge.sync.planning.describe import describe_plan, withheld_details
from bridge.sync.planning.diff import diff
from bridge.sync.planning.grace import OUTLASTED
from bridge.sync.planning.losses import withholding
from bridge.sync.planning.ownership import with_ownership
from tests.sync.builders import table, tags
from tests.sync.planning.test_planning import MAPPER, POLICY, as_created

HOUR = 3600
LEVEL = "tag:tag_level"


def lake_table(database=None, own=None, email=None, incarnation="first"):
    """With the value of the LF-tag `level` at each of the three levels."""

    def level(value):
        return tags_of([{"TagKey": "level", "TagValues": [value]}] if value else [])

    assigned = TableTags(level(database), level(own), (("email", level(email)),))
    return assigned.applied_to(table("t", "id", "email", incarnation=incarnation))


def plan_at(hour, record, stored):
    """The plan as if all were allowed. Only its ownership record is stored."""
    policy = replace(POLICY, now=(1 + hour) * HOUR, grace=6 * HOUR)
    plan = diff(MAPPER.table("db", record), stored, policy)
    stored.raw["businessAttributes"][GROUP]["glue"] = with_ownership(withholding(plan, ()), policy).final.encode()
    return plan


def values(plan):
    return {step.node.key: each.values["value"] for step in plan.steps for each in step.refresh}


@pytest.mark.parametrize("incarnation", ["first", "second"])
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        (("public", None, "pii"), ("public", None, "secret"), {".email": "secret"}),
        (("public", "pii", None), ("public", "secret", None), dict.fromkeys(("", ".id", ".email"), "secret")),
        (("pii", None, None), ("public", None, None), dict.fromkeys(("", ".id", ".email"), "public")),
        (("public", None, None), ("public", None, "pii"), {".email": "pii"}),
    ],
    ids=["column", "table", "database", "new override"],
)
def test_a_value_that_plainly_changed_is_applied_at_once_and_reported(old, new, changed, incarnation):
    plan = plan_at(0, lake_table(*new, incarnation=incarnation), as_created(lake_table(*old)))

    assert (values(plan), plan.removals, plan.in_grace) == (changed, [], [])
    assert [(each.action, each.new) for each in describe_plan(plan, "lake", POLICY).details] == [
        ("change", value) for value in changed.values()
    ]


OVERRIDES = pytest.mark.parametrize(
    ("override", "keys"), [({"email": "pii"}, [".email"]), ({"own": "pii"}, ["", ".id", ".email"])]
)


@OVERRIDES
def test_an_override_that_falls_back_is_a_removal_which_the_guard_can_withhold(override, keys):
    stored = as_created(lake_table("public", **override))

    for _ in range(2):
        plan = plan_at(0, lake_table("public"), stored)
        withheld = withholding(plan, ())

        assert [removal.place for removal in plan.removals] == [(key, LEVEL) for key in keys]
        assert values(plan) == dict.fromkeys(keys, "public") and not withheld.changes_content
        assert {(each.old, each.new) for each in withheld_details(withheld, POLICY.shape).values()} == {
            ("pii", "public")
        }


@OVERRIDES
def test_an_override_outlasts_a_rebuild_by_the_grace_period(override, keys):
    stored, rebuilt = as_created(lake_table("public", **override)), lake_table("public", incarnation="second")

    assert [values(plan_at(hour, rebuilt, stored)) for hour in (0, 5.9, 6)] == [{}, {}, dict.fromkeys(keys, "public")]


def test_a_renamed_column_keeps_its_tags_for_the_grace_period_and_no_other_does():
    def users(name, pii):
        columns = (Column(name, "string", tags=pii, stable_id="1"), Column("phone", "string", tags=pii, stable_id="2"))
        return table("t", *columns)

    stored = as_created(users("email", tags(env="prod")))
    plans = [plan_at(0, users("contact", ()), stored)]
    plans[0].steps[1].stored.attributes["qualifiedName"] = "db.t.contact@ns"
    plans += [plan_at(hour, users("contact", ()), stored) for hour in (5.9, 6)]

    assert [[each.key for each in plan.removals] for plan in plans] == [[".phone"], [".phone"], [".contact", ".phone"]]


def test_each_rebuild_starts_the_grace_period_again_until_a_person_has_to_decide():
    stored = as_created(lake_table(email="pii"))

    *week, last = (plan_at(24 * night, lake_table(incarnation=f"night {night}"), stored) for night in range(8))

    assert all(plan.in_grace and not plan.removals for plan in week)
    assert [removal.doubt for removal in last.removals] == [OUTLASTED]
