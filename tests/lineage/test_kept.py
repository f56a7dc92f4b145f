"""Data keeps its classification for as long as it exists, and every loss downstream is planned and guarded."""

from datetime import UTC, datetime

import pytest

from bridge.context.options import Shard
from bridge.model import Column, Scope
from bridge.state.kept import kept_in
from tests.lineage.lake import PUSHED, at
from tests.support.proxy import Fault
from tests.sync.builders import tags

TAG = "LineageSecret"
EMAIL = Column("email", "string", tags=tags(pii="yes"))


@pytest.fixture
def lake(lake):
    rules = [{"key": "pii", "classification": TAG, "propagate": True}]
    lake.config["tags"] = {"define": {TAG: {}}, "rules": rules}
    lake.add("raw", EMAIL, "id")
    return lake


def now():
    return datetime.now(UTC)


def classified(lake, *names):
    return [TAG in {tag["typeName"] for tag in lake.entity(name).get("classifications", ())} for name in names]


def kept_from(lake, name):
    entry = kept_in(lake.entity(name).get("businessAttributes", {}).get("atlas_bridge", {}), name).get(TAG)
    return entry and [origin.partition("@")[0] for origin in entry.origins]


def told(report, action):
    details = ((change, detail) for change in report.changes for detail in change.details if detail.cause)
    return {".".join(filter(None, (change.scope.table, d.column))) for change, d in details if d.action == action}


def sync_as_planned(lake, expect=0, **options):
    plan, report = (lake.sync(expect=expect, dry_run=dry_run, **options) for dry_run in (True, False))
    assert plan.counts["column_edges_removed"] == report.counts["column_edges_removed"]
    assert [told(plan, action) for action in ("keep", "remove", "hold")] == [
        told(report, action) for action in ("keep", "remove", "hold")
    ]
    return report


def copy(lake, source, target, ran_at=None, column="email"):
    lake.add(target, "email")
    lake.flows.append(lake.query(f"CREATE TABLE {target} AS SELECT {column} AS email FROM {source}", ran_at or at(1)))


def test_copies_of_a_dropped_table_keep_it_until_a_person_or_an_overwrite_ends_it(lake, proxy):
    copy(lake, "raw", "stage")
    copy(lake, "stage", "a")
    copy(lake, "stage", "b")
    copy(lake, "b", "behind")
    lake.add_view("v", "SELECT email FROM stage", "email")
    lake.add_view("on_b", "SELECT email FROM b", "email")
    lake.sync()

    del lake.tables["db"]["stage"]
    report = sync_as_planned(lake)

    assert classified(lake, "a.email", "b.email", "behind.email", "on_b.email", "v.email") == [True] * 4 + [False]
    assert (told(report, "keep"), told(report, "remove")) == ({"a.email", "b.email"}, {"v.email"})
    assert [kept_from(lake, name) for name in ("a.email", "behind.email", "v.email")] == [["db.raw.email"], None, None]
    proxy.clear()
    lake.sync()
    assert proxy.writes == []

    lake.atlas.remove_classification(lake.entity("a.email"), TAG)
    lake.flows = []
    copy(lake, "raw", "b", now(), column="id")
    report = sync_as_planned(lake, backfill=True)

    assert classified(lake, "a.email", "b.email", "on_b.email", "behind.email") == [False, False, False, True]
    assert (told(report, "keep"), told(report, "remove")) == ({"behind.email"}, {"b.email", "on_b.email"})


@pytest.mark.parametrize("outlives", [False, True])
def test_a_person_s_classification_is_kept_with_its_values_behind_a_hook_s_process(lake, outlives):
    lake.add("old", "id")
    lake.add("copy", "id")
    lake.sync()
    ends = {"inputs": [{"guid": lake.entity("old.id")["guid"]}], "outputs": [{"guid": lake.entity("copy.id")["guid"]}]}
    lake.atlas.create("Process", lake.name("hook"), ends)
    lake.atlas.add_classification(lake.entity("old.id"), "HandValued", {"level": "3"}, propagate=True)
    update = {"typeName": "HandValued", "propagate": True, "removePropagationsOnEntityDelete": not outlives}
    lake.atlas.call("PUT", f"entity/guid/{lake.entity('old.id')['guid']}/classifications", [update], status=204)
    assert lake.inherited("copy.id") == {"HandValued"}

    del lake.tables["db"]["old"]
    lake.sync()

    assert lake.atlas.classifications(lake.entity("copy.id")) == {"HandValued": {"level": "3"}}


def test_a_rename_without_an_id_keeps_it_and_one_under_an_id_keeps_the_edge(lake, proxy):
    lake.add("iceberg", EMAIL._replace(stable_id="1"))
    for source in ("raw", "iceberg"):
        copy(lake, source, f"{source}_ctas", now())
        lake.add(f"{source}_job", "email")
        lake.flows.append(lake.job(source, [source], f"{source}_job", at(1), email=f"{source}.email"))
    lake.sync()

    lake.add("raw", EMAIL._replace(name="mail"), "id")
    lake.add("iceberg", EMAIL._replace(name="mail", stable_id="1"))
    report = sync_as_planned(lake)
    history, lake.flows = lake.flows, []
    proxy.clear()
    lake.sync()
    assert proxy.writes == []
    lake.flows = history
    lake.sync(backfill=True)

    assert told(report, "keep") == {"raw_ctas.email", "raw_job.email"}
    assert classified(lake, "raw_ctas.email", "raw_job.email") == [True, True]
    assert lake.edges("iceberg.mail") == {("iceberg.mail", "iceberg_ctas.email"), ("iceberg.mail", "iceberg_job.email")}


def test_a_new_column_gets_its_edges_while_another_s_removal_is_held(lake):
    lake.add_view("v", "SELECT * FROM raw", "email", "id", "phone")
    lake.sync()

    lake.config["tags"]["rules"] = [{"key": "pii", "ignore": True}, lake.config["tags"]["rules"][0] | {"key": "new"}]
    lake.add("raw", EMAIL, "id", Column("phone", "string", tags=tags(new="yes")))
    lake.sync(expect=3)

    assert classified(lake, "v.email", "v.phone") == [True, True]


def test_a_loss_is_named_though_its_edge_is_only_drawn_in_the_same_run(lake):
    lake.add("other", EMAIL)
    lake.add_view("v", "SELECT email FROM other", "email")
    lake.sync()

    lake.add("raw", "email", "id")
    lake.add_view("v", "SELECT email FROM raw", "email")

    assert (told(lake.sync(), "remove"), classified(lake, "v.email")) == ({"v.email"}, [False])


def test_a_job_s_next_run_takes_it_away_only_by_overwriting_with_known_columns(lake):
    lake.add("other", "email")
    lake.add("perhaps", "email")
    day, known = Column("day", "date", partition_key=True), ["appended", "overwritten", "partitioned", "iceberg"]
    names = [*known, "untraced", "from_itself", "from_unknown", "guessed"]
    for name in names:
        lake.add(name, "email")
    lake.add("partitioned", "email", day)
    lake.add("iceberg", "email", attributes={"parameters": {"table_format": "iceberg"}})
    lake.flows = [lake.job(name, ["raw"], name, at(1), email="raw.email") for name in names]
    lake.sync()

    def run(name, *inputs, **columns):
        return lake.job(name, ["other", *inputs], name, at(2), **columns)._replace(overwrites=name != "appended")

    lake.flows = [
        run("untraced"),
        *(run(name, email="other.email") for name in known),
        run("guessed", email="other.email")._replace(possible_inputs=(lake.reference("perhaps"),)),
        run("from_itself", "from_itself", email="other.email"),
        run("from_unknown", "nowhere", email="other.email"),
    ]
    lake.add("partitioned", "email", "more", day)
    report = sync_as_planned(lake)

    assert classified(lake, *(f"{name}.email" for name in names)) == [name != "overwritten" for name in names]
    assert told(report, "remove") == {"overwritten.email"}


def test_a_table_that_was_overwritten_after_its_input_follows_it_and_an_older_copy_does_not(lake):
    for source, target in [("raw", "stage"), ("stage", "fresh"), ("stage", "stale")]:
        copy(lake, source, target)
    lake.sync()

    lake.flows = []
    copy(lake, "stage", "fresh", at(4))
    copy(lake, "stage", "stale", at(2))
    copy(lake, "raw", "stage", at(3), column="id")
    report = sync_as_planned(lake)

    assert classified(lake, "stage.email", "fresh.email", "stale.email") == [False, False, True]
    assert (told(report, "keep"), told(report, "remove")) == ({"stale.email"}, {"stage.email", "fresh.email"})


def test_data_that_comes_back_through_a_staging_table_or_a_view_outlasts_each_overwrite(lake):
    copy(lake, "raw", "a")
    copy(lake, "raw", "b")
    lake.add_view("on_b", "SELECT email FROM b", "email")
    lake.sync()

    for hour in (2, 4):
        lake.flows = []
        copy(lake, "a", "staging", at(hour))
        copy(lake, "staging", "a", at(hour + 1))
        copy(lake, "on_b", "b", at(hour))

        assert told(sync_as_planned(lake), "remove") == set()
        assert classified(lake, "a.email", "staging.email", "b.email", "on_b.email") == [True] * 4


def test_a_backup_that_a_script_makes_before_it_overwrites_the_table_keeps_it(lake):
    copy(lake, "raw", "mart")
    lake.add("backup", "email")
    lake.sync()

    script = "CREATE TABLE backup AS SELECT email FROM mart; CREATE TABLE mart AS SELECT id AS email FROM raw"
    lake.flows = [lake.query(script, at(2))]
    lake.sync()

    assert classified(lake, "mart.email", "backup.email") == [False, True]


def test_the_nested_fields_of_an_untraced_column_keep_it(lake):
    rule = {"column": "phone", "scope": "mem/db/people", "classification": TAG, "propagate": True}
    lake.config["tags"]["rules"].append(rule)
    contact = Column("contact", "struct<phone:string>")
    lake.add("people", contact)
    lake.add("mart", contact)
    lake.flows = [lake.query("CREATE TABLE mart AS SELECT contact FROM people", at(1))]
    lake.sync()
    assert classified(lake, "mart.contact.phone") == [True]

    lake.flows = [lake.query("CREATE TABLE mart AS SELECT unknown AS contact FROM raw", at(2))]
    sync_as_planned(lake)

    assert classified(lake, "mart.contact", "mart.contact.phone") == [True, True]


def test_the_plan_of_an_overwrite_sees_the_tags_that_the_same_run_brings_and_withdraws(lake):
    copy(lake, "raw", "tagged")
    copy(lake, "raw", "untagged")
    lake.add("untagged", EMAIL)
    lake.sync()
    del lake.tables["db"]["raw"]
    lake.sync()

    lake.add("clean", "id")
    lake.flows = []
    copy(lake, "clean", "tagged", now(), column="id")
    copy(lake, "clean", "untagged", now(), column="id")
    lake.add("tagged", EMAIL)

    assert told(sync_as_planned(lake), "remove") == {"untagged.email"}
    assert classified(lake, "tagged.email", "untagged.email") == [True, False]


def test_a_job_s_next_event_does_not_carry_out_its_share_of_what_is_held(lake):
    names = [f"t{number}" for number in range(11)]
    lake.add("raw", "id", tags=tags(pii="yes"))
    lake.add("clean", "id")
    for name in names:
        lake.add(name, "id")

    def runs(source, hour):
        return [lake.job(n, [source], n, at(hour), id=f"{source}.id")._replace(overwrites=True) for n in names]

    lake.flows = runs("raw", 1)
    lake.sync()
    lake.flows = runs("clean", 2)
    lake.sync(expect=3)

    lake.sync(PUSHED, pushed_flows={"mem": runs("clean", 3)[:1]})

    assert all(classified(lake, *names))


def test_a_column_that_becomes_a_partition_key_leaves_nothing_kept_and_untagging_still_clears_its_copies(lake, proxy):
    copy(lake, "raw", "mart")
    lake.add_view("v", "SELECT email FROM raw", "email")
    lake.sync()
    seen = []

    def watch(request):
        reply = request.forward()
        seen.extend(classified(lake, "mart.email", "v.email") if request.is_write else ())
        return reply

    lake.add("raw", "id", EMAIL._replace(partition_key=True))
    proxy.hook = watch
    report = sync_as_planned(lake)
    proxy.hook = None

    assert seen and all(seen)
    assert (told(report, "keep"), told(report, "remove"), kept_from(lake, "mart.email")) == (set(), set(), None)

    lake.add("raw", "id", Column("email", "string", partition_key=True))
    report = sync_as_planned(lake)

    assert classified(lake, "mart.email", "v.email") == [False, False]
    assert told(report, "remove") == {"mart.email", "v.email"}


def test_a_view_that_is_pointed_at_a_new_classified_table_loses_nothing(lake):
    lake.add_view("v", "SELECT email FROM raw", "email")
    lake.sync()

    lake.add("raw2", EMAIL)
    lake.add_view("v", "SELECT email FROM raw2", "email")
    report = sync_as_planned(lake)

    assert (told(report, "remove"), lake.inherited("v.email"), kept_from(lake, "v.email")) == (set(), {TAG}, None)
    assert lake.atlas.classifications(lake.entity("v.email")) == {}


@pytest.mark.parametrize("change", ["untagged", "redefined"])
def test_many_losses_downstream_are_held_in_events_too_until_they_are_allowed(lake, change):
    columns = [f"c{number}" for number in range(11)]
    lake.add_view("v", f"SELECT {', '.join(f'email AS {name}' for name in columns)} FROM raw", *columns)
    lake.sync()
    names = {f"v.{name}" for name in columns}

    if change == "untagged":
        lake.add("raw", "email", "id")
    else:
        lake.add_view("v", f"SELECT {', '.join(f'id AS {name}' for name in columns)} FROM raw", *columns)
    first = lake.sync(Scope("mem", "db", "raw" if change == "untagged" else "v", exact=True), expect=3)
    second = sync_as_planned(lake, expect=3)

    assert told(first, "hold") == told(second, "hold") == names
    assert all(classified(lake, *names))

    report = sync_as_planned(lake, allow_deletes=second.held_count)

    assert told(report, "remove") == names
    assert not any(classified(lake, *names))


def test_a_kept_classification_is_shared_with_the_source_and_follows_a_successor(lake):
    copy(lake, "raw", "mart")
    lake.sync()
    del lake.tables["db"]["raw"]
    lake.sync()

    lake.add("mart", EMAIL)
    lake.sync()
    lake.add("mart", "id", Column("email", "string", partition_key=True))
    lake.sync()

    assert (classified(lake, "mart.email"), kept_from(lake, "mart.email")) == ([True], ["db.raw.email"])

    lake.add("clean", "id")
    lake.add("mart", "id", EMAIL._replace(partition_key=True))
    lake.flows = [lake.query("CREATE TABLE mart AS SELECT id, id AS email FROM clean", now())]
    report = lake.sync()

    assert (classified(lake, "mart.email"), kept_from(lake, "mart.email")) == ([True], None)
    assert told(report, "remove") == set()


def test_a_loop_does_not_pass_for_another_path(lake):
    lake.add("a", "email")
    lake.add("b", "email")
    pairs = [("raw", "a"), ("a", "b"), ("b", "a")]
    lake.flows = [lake.job(x + y, [x], y, at(1), email=f"{x}.email") for x, y in pairs]
    lake.sync()

    del lake.tables["db"]["raw"]
    lake.sync()

    assert classified(lake, "a.email", "b.email") == [True, True]


def test_a_term_s_classification_is_named_when_the_term_goes(lake):
    term = f"{lake.namespace}/Contact"
    lake.config["tags"]["rules"].append({"key": "term", "term": term})
    lake.add("raw", Column("email", "string", tags=tags(term="x")))
    copy(lake, "raw", "mart")
    lake.sync()
    (assigned,) = lake.entity("raw.email")["relationshipAttributes"]["meanings"]
    lake.atlas.add_classification(assigned["guid"], TAG, propagate=True)
    assert lake.inherited("mart.email") == {TAG}

    lake.add("raw", "email")

    assert told(sync_as_planned(lake), "remove") == {"raw.email", "mart.email"}
    assert classified(lake, "raw.email", "mart.email") == [False, False]


def test_runs_that_die_at_each_write_in_turn_never_leave_a_copy_unclassified(lake, proxy, monkeypatch):
    monkeypatch.setattr("bridge.atlas.client.FIRST_BACKOFF_SECONDS", 0.001)
    lake.add_view("v", "SELECT email FROM raw", "email")
    copy(lake, "v", "mart")
    lake.sync()
    lake.add_view("v", "SELECT id AS email FROM raw", "email")

    for allowed in range(1, 30):
        proxy.clear()
        proxy.hook = lambda _, allowed=allowed: Fault.RESET if len(proxy.writes) > allowed else None
        status = lake.sync(expect=None).exit_status
        assert classified(lake, "mart.email") == [True]
        if status == 0:
            break

    assert (allowed > 3, status, classified(lake, "v.email"), kept_from(lake, "v.email")) == (True, 0, [False], None)


def feed(lake, target, source, hour, **fields):
    """The next run of the job that fills a table. It appends, so the table keeps what earlier runs brought."""
    lake.add(target, "email")
    job = lake.job(target, [source], target, at(hour), email=f"{source}.email")
    lake.flows = [*(flow for flow in lake.flows if getattr(flow, "key", "") != target), job._replace(**fields)]


def test_untagging_a_source_that_still_exists_clears_what_was_kept_from_it(lake):
    for name in ("second", "dropped"):
        lake.add(name, EMAIL)
    lake.add("clean", "email")
    lake.add_view("v", "SELECT email FROM mart", "email")
    copy(lake, "mart", "behind")
    rounds = [
        {"mart": "raw", "both": "raw", "orphan": "dropped"},
        {"mart": "clean", "both": "second", "orphan": "raw", "far": "mart"},
        {"both": "clean", "orphan": "clean", "far": "clean"},
    ]
    for hour, inputs in enumerate(rounds, 1):
        for target, source in inputs.items():
            feed(lake, target, source, hour)
        lake.sync()
    del lake.tables["db"]["dropped"]
    lake.add("raw", "email", "id")
    cleared = {"mart.email", "behind.email", "v.email", "far.email"}

    assert told(sync_as_planned(lake), "remove") == cleared
    assert classified(lake, *cleared, "both.email", "orphan.email") == [False] * 4 + [True] * 2

    lake.add("second", "email")
    lake.sync(Scope("mem", "db", "second", exact=True))

    assert classified(lake, "both.email", "orphan.email") == [False, True]


def test_a_copy_of_kept_data_outlasts_the_untagging_of_what_its_source_held_later(lake):
    lake.add("second", EMAIL)
    lake.add("clean", "email")
    for hour, inputs in enumerate([{"stage": "raw"}, {"stage": "clean", "mart": "stage"}, {"mart": "clean"}], 1):
        for target, source in inputs.items():
            feed(lake, target, source, hour)
        lake.sync()
    feed(lake, "stage", "clean", 0, ran_at=now(), overwrites=True)
    lake.sync()
    assert classified(lake, "stage.email", "mart.email") == [False, True]
    for source in ("second", "clean"):
        feed(lake, "stage", source, 0, ran_at=now())
        lake.sync()

    lake.add("second", "email")
    lake.sync()

    assert classified(lake, "stage.email", "mart.email") == [False, True]


@pytest.mark.parametrize("read_before", ["email", "other"])
def test_a_view_of_a_column_that_is_untagged_as_it_becomes_a_partition_key_is_told_to_lose_it(lake, read_before):
    other = EMAIL._replace(name="other")
    lake.add("raw", other, EMAIL)
    lake.add_view("v", f"SELECT {read_before} AS x FROM raw", "x")
    lake.sync()
    lake.add("raw", other, Column("email", "string", partition_key=True))
    lake.add_view("v", "SELECT email AS x FROM raw", "x")

    report = sync_as_planned(lake)

    assert (classified(lake, "v.x"), told(report, "remove")) == ([False], {"v.x"})


def test_a_table_that_gets_its_first_reader_as_it_drops_a_classified_column_is_drawn_without_it(lake, proxy):
    lake.sync()
    lake.add("raw", "id")
    lake.add_view("v", "SELECT id FROM raw", "id")
    lake.sync()

    proxy.clear()
    lake.sync(backfill=True)

    assert proxy.writes == []


def test_a_source_that_is_rebuilt_without_its_tag_says_nothing_of_older_copies(lake):
    lake.config["deletes"] = {"after": "1h"}
    lake.add("raw", EMAIL, incarnation="first")
    lake.add("clean", "email")
    for hour, source in enumerate(("raw", "clean"), 1):
        feed(lake, "mart", source, hour)
        lake.sync()
    lake.add("raw", "email", incarnation="second")
    lake.sync()

    lake.config["deletes"] = {"after": "0s"}
    lake.sync()

    assert classified(lake, "raw.email", "mart.email") == [False, True]


def test_one_that_a_person_has_attached_again_is_theirs_and_one_that_we_have_is_not(lake):
    lake.add("clean", "email")
    for hour, source in enumerate(("raw", "clean"), 1):
        for name in ("theirs", "ours"):
            feed(lake, name, source, hour)
        lake.sync()
    for name in ("theirs.email", "ours.email"):
        lake.atlas.remove_classification(lake.entity(name), TAG)
    lake.atlas.add_classification(lake.entity("theirs.email"), TAG, propagate=True)
    for hour, source in enumerate(("raw", "clean"), 3):
        feed(lake, "ours", source, hour)
        lake.sync()

    for name in ("theirs", "ours"):
        feed(lake, name, "clean", 5, overwrites=True)

    assert told(sync_as_planned(lake), "remove") == {"ours.email"}
    assert (classified(lake, "theirs.email", "ours.email"), kept_from(lake, "theirs.email")) == ([True, False], None)


def test_inherited_values_fill_those_that_a_direct_classification_leaves_empty(lake):
    lake.add("old", "email")
    for name in ("bare", "other"):
        copy(lake, "old", name)
    lake.sync()
    for name, values in (("old", {"level": "3"}), ("bare", {}), ("other", {"level": "1"})):
        lake.atlas.add_classification(lake.entity(f"{name}.email"), "HandValued", values, propagate=name == "old")

    del lake.tables["db"]["old"]
    report = lake.sync()

    values = [lake.atlas.classifications(lake.entity(name))["HandValued"] for name in ("bare.email", "other.email")]
    assert values == [{"level": "3"}, {"level": "1"}]
    assert [each.scope.table for each in report.warnings if "loses level=3" in each.cause] == ["other"]


def test_a_held_loss_of_a_view_waits_in_a_later_run_that_sees_only_part_of_it(lake):
    names = [f"db{number}" for number in range(11)]
    for column, status in (("email", 0), ("id", 3)):
        for name in names:
            lake.add_view(f"{name}.v", f"SELECT {column} AS email FROM raw", "email")
        lake.sync(expect=status)

    lake.sync(expect=3, shard=Shard(1, 2))

    assert all(lake.atlas.classifications(lake.entity("v.email", name)) for name in names)


def test_a_new_view_gets_the_classifications_of_its_inputs_while_their_key_is_hidden(lake):
    lake.sync()
    lake.add("raw", "email", "id")
    lake.visible_tag_keys = set()
    lake.add_view("v", "SELECT email FROM raw", "email")

    lake.sync(expect=3)

    assert classified(lake, "raw.email", "v.email") == [True, True]
