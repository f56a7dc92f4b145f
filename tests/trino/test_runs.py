"""Twins under plans, shards, faults and races."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count

from bridge.cli.rendering import change_lines, summary_lines
from bridge.context.options import Shard
from bridge.model import Container
from bridge.sync import run
from tests.support.proxy import Reply
from tests.sync.builders import tags
from tests.sync.repair.racing import name_alike
from tests.trino.world import PII, column


def twin_changes(report):
    return [(c.action, c.qualified_name, c.details) for c in report.changes if c.kind == "trino_entity"]


def is_about_twins(request):
    return request.is_write and b"trino_" in request.body


def test_a_plan_shows_what_a_sync_then_does_and_writes_nothing(world, proxy, namespace):
    def compare():
        proxy.clear()
        planned = world.sync(dry_run=True)
        assert proxy.writes == []
        assert twin_changes(planned) == twin_changes(world.sync()) != []
        return planned

    world.add("people", column("a", PII, stable_id="1"), column("b", tags(tier="raw"), stable_id="2"), "c")
    world.add("pay", column("sum", PII))
    first = compare()
    world.add("people", column("z", PII, stable_id="1"), column("b", tags(tier="gold"), stable_id="2"))
    del world.tables["db"]["pay"]
    second = compare()

    lines = [text for change in second.changes for _, text in change_lines(change)]
    assert f"+ Trino entity hive.db.people.z@{namespace}" in lines
    assert '    ~ classification tag_tier {"value": "raw"} -> {"value": "gold"}' in lines
    assert ["Trino", "entities", "6", "added"] in [line.split() for _, line in summary_lines(first)]
    assert not any(change.breaks for change in second.changes if change.kind == "trino_entity")


def test_a_plan_asks_nothing_about_trino_types_that_atlas_lacks(world, proxy):
    def hide_types(request):
        if not request.path.endswith("types/typedefs"):
            return None
        lists = request.forward().json()
        for group in lists["businessMetadataDefs"]:
            group["attributeDefs"] = [each for each in group["attributeDefs"] if each["name"] != "trino_twin"]
        return Reply(200, {key: [each for each in some if "trino_" not in each["name"]] for key, some in lists.items()})

    world.add("people", column("email", PII))
    proxy.hook = hide_types

    report = world.sync(dry_run=True)

    assert (report.counts["trino_entities_added"], "trino_column" in [each.name for each in report.types]) == (3, True)
    assert not [request for request in proxy.requests if "trino_" in request.target or b"trino_" in request.body]


def test_an_unchanged_run_makes_no_request_for_each_table(world, proxy):
    def requests():
        world.sync()
        proxy.clear()
        world.sync()
        return sum("trino_" in request.target or b"trino_" in request.body for request in proxy.requests)

    world.containers["db"] = Container("db", tags=tags(tier="raw"))
    for number in range(4):
        world.add(f"t{number}", column("email", PII))

    assert requests() == 3


def test_each_catalog_gets_twins_and_dropping_one_from_the_config_removes_nothing(world, assert_settled):
    world.trino = ["hive", "iceberg"]
    world.add("people", column("email", PII))
    world.sync()
    world.trino = ["hive"]
    world.add("people", "email")

    world.sync()

    assert (world.held("people.email"), world.held("people.email", catalog="iceberg")) == (None, {"PII"})
    world.trino = []
    assert_settled()


def test_what_people_put_on_a_twin_stays(world, atlas, assert_settled):
    world.add("people", column("email", PII), column("phone", PII), column("city", PII))
    world.sync()
    atlas.add_classification(world.twin("people.email"), "Reviewed", {"by": "ann"})
    atlas.set_user_description(world.twin("people.phone"), "Seen in Trino")
    theirs = atlas.create(
        "trino_column", world.name("hive.db.people.id"), {"table": {"guid": world.twin("people")["guid"]}}
    )
    atlas.add_classification(theirs, "PII")
    world.add("people", column("id", PII), "email", "phone", "city")
    world.sync()

    del world.tables["db"]
    world.sync()

    held = [world.held(f"people.{name}") for name in ("id", "email", "phone", "city")]
    assert held == [{"PII"}, {"Reviewed"}, set(), None]
    assert_settled()


def test_odd_names_get_the_twins_that_ranger_can_map(world, masking, namespace, assert_settled):
    world.add("people", *(column(name, PII) for name in ("a#b", "c@d", "e f", "g.h", "i`j")))

    world.sync()

    assert all(masking.trino(namespace, f"hive.db.people.{name}") for name in ("a#b", "c@d", "e f"))
    assert all(world.atlas.get("trino_column", world.name("hive.db.people", name)) for name in ("`g.h`", "`i``j`"))
    assert_settled()


def test_shards_write_only_their_own_databases(world, assert_settled):
    names = ("db", "hr", "sales", "crm")
    for name in names:
        world.add(f"{name}.people", column("email", PII))
    first, second = Shard(1, 2), Shard(2, 2)

    world.sync(shard=first)
    assert {name for name in names if world.twin("people", database=name)} == set(filter(first.takes, names)) != set()
    world.sync(shard=second)

    assert [world.held("people.email", database=name) for name in names] == [{"PII"}] * 4
    assert_settled()


def test_an_index_that_has_lost_everything_costs_no_twin(world, proxy, masked):
    def lose(request):
        if b"includeClassificationAttributes" in request.body and b'"typeName":"hive_' in request.body.replace(
            b" ", b""
        ):
            return Reply(200, {})
        return None

    proxy.hook = lose
    world.add("people", column("email", PII))
    world.add("pay", "sum")
    world.sync()
    world.classify("pay.sum", "PII")

    world.sync()
    assert (world.held("people.email"), world.twin("pay")) == ({"PII"}, None)
    world.sync(backfill=True)
    assert masked("people.email", "pay.sum") == {"people.email", "pay.sum"}


def test_a_refused_table_costs_only_itself(world, proxy, assert_settled):
    for name in ("bad", "good"):
        world.add(name, column("email", PII))
    refusal = Reply(400, {"errorCode": "ATLAS-400-00-01A", "errorMessage": "no"})
    proxy.hook = lambda request: refusal if is_about_twins(request) and b"db.bad" in request.body else None

    (failure,) = world.sync(expect=1).failures

    assert (str(failure.scope), world.held("good.email")) == ("mem/db/bad", {"PII"})
    proxy.hook = None
    world.sync()
    assert world.held("bad.email") == {"PII"}
    assert_settled()


def test_a_twin_of_another_namespace_or_with_an_edited_record_is_refused(world, atlas):
    for name in ("a", "b", "c"):
        world.add(name, column("email", PII))
    world.sync()
    for name, text in (("a", "{"), ("b", '{"namespace":"other"}')):
        atlas.set_business_metadata(world.twin(name), "atlas_bridge", {"trino_twin": text})
        world.add(name, "email")
    world.add("c", "email")

    first, second = (failure.cause for failure in world.sync(expect=1).failures)

    assert ("was edited" in first, "follows the namespace other" in second) == (True, True)
    assert [world.held(f"{name}.email") for name in "abc"] == [{"PII"}, {"PII"}, None]


def test_a_run_that_dies_at_any_write_is_finished_by_the_next(world, atlas, proxy, assert_settled):
    """Each round swaps the tags of two columns and renames a third, whose twin has a label."""

    def lay_out(number):
        kinds = [PII, tags(tier="gold")][:: 1 if number % 2 else -1]
        renamed = column(f"c{number}", PII, stable_id="3")
        world.add("people", column("a", kinds[0], stable_id="1"), column("b", kinds[1], stable_id="2"), renamed)

    world.atlas_settings["retries"] = 0
    lay_out(0)
    world.sync()
    atlas.add_label(world.twin("people.c0"), "gold")
    for number in count(1):
        lay_out(number)
        world.trino = []
        world.sync()
        world.trino, writes = ["hive"], count(1)
        proxy.hook = lambda r, writes=writes, last=number: Reply(503) if r.is_write and next(writes) >= last else None
        died = run(world.load_config(), ["mem/db/people"]).exit_status
        proxy.hook = None

        world.sync("mem/db/people")

        pii, gold = ("a", "b") if number % 2 else ("b", "a")
        held = [world.held(f"people.{name}") for name in (pii, gold, f"c{number}", f"c{number - 1}")]
        assert held == [{"PII"}, {"tag_tier"}, {"PII"}, set()]
        assert atlas.labels(world.twin(f"people.c{number}")) == {"gold"}
        if not died:
            break
    assert number > 8
    assert_settled()


def test_a_classification_stays_ours_when_a_racing_run_overwrites_its_record(world, atlas, proxy, atlas_settings):
    world.add("people", column("email", PII))
    world.sync()
    world.classify("people.email", "First")
    rival = world.load_config(atlas=atlas_settings)

    def overtake(request):
        if is_about_twins(request):
            proxy.hook = None
            world.classify("people.email", "Second")
            run(rival, ["mem/db/people"])

    proxy.hook = overtake
    world.sync("mem/db/people")
    assert world.held("people.email") == {"PII", "First", "Second"}
    atlas.remove_classification(world.entity("people.email"), "Second")

    world.sync()

    assert world.held("people.email") == {"PII", "First"}


def test_runs_that_create_one_twin_at_once_end_right(world, masked, assert_settled):
    world.trino = []
    world.add("people", column("email", PII), "id")
    world.sync()
    world.trino = ["hive"]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, [world.load_config() for _ in range(3)]))
    world.sync()

    assert masked("people.email", "people.id") == {"people.email"}
    assert_settled()
    world.add("people", "email", "id")
    world.sync()
    assert masked("people.email") == set()


def test_duplicate_twins_are_kept_alike(world, atlas, assert_settled):
    world.add("people", column("email", PII))
    world.sync()
    copy = atlas.create(
        "trino_column", world.name("hive.db.people.copy"), {"table": {"guid": world.twin("people")["guid"]}}
    )
    both = [world.twin("people.email"), copy]
    name_alike(atlas, both, world.name("hive.db.people.email"))
    atlas.await_search()
    world.add("people", column("email", tags(tier="gold")))

    world.sync()

    assert [set(atlas.classifications(twin)) for twin in both] == [{"tag_tier"}] * 2
    assert_settled()
