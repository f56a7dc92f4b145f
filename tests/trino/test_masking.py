"""Ranger's own policy engine masks in Trino what it masks in Hive."""

from bridge.model import Container, Scope
from tests.sync.builders import assert_curated, curate, tags
from tests.trino.world import PII, SPREADING_PII, column, eventually

PERIOD = {"startTime": "2020/01/01 00:00:00", "endTime": "2021/01/01 00:00:00", "timeZone": "UTC"}


def event(table):
    return Scope("mem", "db", table, exact=True)


def test_a_tag_masks_its_column_until_it_is_removed(world, masked, assert_settled):
    world.add("people", "id", column("email", PII))
    world.add("plain", "id")

    report = world.sync()

    assert masked("people.email", "people.id", "plain.id") == {"people.email"}
    assert [world.held(path) for path in ("", "people", "people.email")] == [set(), set(), {"PII"}]
    assert (world.twin("people.id"), world.twin("plain"), report.counts["trino_entities_added"]) == (None, None, 3)
    assert [each["propagate"] for each in world.twin("people.email")["classifications"]] == [False]
    assert_settled()

    world.add("people", "id", "email")
    assert world.sync().counts["trino_entities_deleted"] == 3
    assert masked("people.email") == set()
    assert_settled()


def test_a_database_a_table_and_a_column_each_pass_their_tags_to_their_own_twin(world, assert_settled):
    world.containers["db"] = Container("db", tags=PII)
    world.add("pay", column("id", PII), column("sum", PII + tags(tier="gold")), tags=PII)

    world.sync()

    assert [world.held(path) for path in ("", "pay", "pay.id", "pay.sum")] == [{"PII"}] * 3 + [{"PII", "tag_tier"}]
    assert_settled()
    world.containers.clear()
    world.sync("mem/db")
    assert [world.held(path) for path in ("", "pay")] == [set(), {"PII"}]


def test_a_renamed_table_is_masked_under_one_of_its_names_after_every_write(world, masking, namespace, proxy):
    def watch(request):
        if not request.is_write:
            return None
        reply = request.forward()
        verdicts.append(tuple(masking.trino(namespace, f"hive.db.{name}.email") for name in ("a", "z")))
        return reply

    world.add("a", column("email", PII), stable_id="t")
    world.sync()
    world.put("db", world.tables["db"].pop("a")._replace(name="z"))
    verdicts, proxy.hook = [], watch

    world.sync(event("z"))

    assert list(dict.fromkeys(verdicts)) == [(True, False), (True, True), (False, True)]


def test_a_propagated_tag_masks_a_view_after_an_event_about_its_table(world, masked, proxy):
    world.add("people", "email")
    world.add_view("v", "SELECT email AS mail, sha256(email) AS hashed FROM people", "mail", "hashed")
    world.add_view("w", "SELECT mail FROM v", "mail")
    world.sync()
    world.add("people", column("email", SPREADING_PII))
    proxy.clear()

    world.sync(event("people"))

    assert masked("people.email", "v.mail", "v.hashed", "w.mail") == {"people.email", "v.mail", "w.mail"}
    assert not [request for request in proxy.requests if b"__classificationNames" in request.body]

    world.add("people", "email")
    world.sync(event("people"))
    assert masked("people.email", "v.mail", "w.mail") == set()


def test_a_job_carries_a_tag_from_a_source_without_trino(world, masked, namespace):
    upstream = type(world)(world.atlas, world.atlas_settings, f"{namespace}up")
    upstream.trino, world.others = [], {"up": upstream}
    upstream.add("raw", "email")
    world.add("clean", "mail")
    world.sync()
    upstream.add("raw", column("email", SPREADING_PII))
    world.sync(Scope("up", "db", "raw", exact=True))
    job, raw = world.job("spark", ["raw"], "clean", mail="raw.email"), upstream.reference("raw")
    edge = job.columns[0]
    world.flows = [
        job._replace(inputs=(raw,), columns=(edge._replace(inputs=(edge.inputs[0]._replace(dataset=raw),)),))
    ]

    world.sync(Scope("mem", runs=("spark",), exact=True))
    assert masked("clean.mail") == {"clean.mail"}

    upstream.add("raw", "email")
    world.sync(Scope("up", "db", "raw", exact=True))
    assert masked("clean.mail") == set()


def test_what_people_do_to_an_unchanged_table_reaches_trino(world, atlas, masked, assert_settled):
    def update(**fields):
        body = [{"typeName": "Reviewed", **fields}]
        atlas.call("PUT", f"entity/guid/{world.entity('people.id')['guid']}/classifications", body, status=204)
        world.sync()
        (copy,) = world.twin("people.id")["classifications"]
        return copy["attributes"]["by"], copy.get("validityPeriods") or []

    world.add("people", "id", "email")
    world.sync()
    world.classify("people.email", "PII")
    world.classify("people.id", "Reviewed", {"by": "ann"})

    world.sync()

    assert masked("people.email", "people.id") == {"people.email"}
    assert atlas.classifications(world.twin("people.id")) == {"Reviewed": {"by": "ann"}}
    assert update(attributes={"by": "bob"}, validityPeriods=[PERIOD]) == ("bob", [PERIOD])
    assert_settled()
    assert update(attributes={"by": "cat"}, validityPeriods=[]) == ("cat", [])
    atlas.remove_classification(world.entity("people.email"), "PII")
    world.sync()
    assert masked("people.email") == set()
    assert_settled()


def test_a_renamed_column_stays_masked_and_keeps_people_s_work(world, atlas, masked, assert_settled):
    world.add("people", column("email", PII, stable_id="1"), column("phone", PII, stable_id="2"))
    world.sync()
    curate(atlas, world.twin("people.email"))
    renamed = column("mail", PII, stable_id="1"), column("mobile", PII, stable_id="2")
    world.add("people", *renamed, column("email", stable_id="3"))

    world.sync(event("people"))

    assert masked("people.mail", "people.mobile", "people.email") == {"people.mail", "people.mobile"}
    assert_curated(atlas, world.twin("people.mail"))
    assert (world.held("people.email"), world.twin("people.phone")) == ({"Reviewed"}, None)
    atlas.remove_classification(world.twin("people.mail"), "Reviewed")
    assert_settled()


def test_a_renamed_table_takes_people_s_work_along(world, atlas, masked, assert_settled):
    world.add("people", column("email", PII), column("phone", PII), stable_id="t")
    world.sync()
    curate(atlas, world.twin("people.email"))
    world.put("db", world.tables["db"].pop("people")._replace(name="staff"))

    world.sync(event("staff"))

    assert masked("staff.email", "staff.phone", "people.email") == {"staff.email", "staff.phone"}
    assert_curated(atlas, world.twin("staff.email"))
    assert world.twin("people.phone") is None
    assert_settled()


def test_swapped_columns_swap_their_masks(world, masked, tagsync, assert_settled):
    world.add("people", column("a", PII, stable_id="1"), column("b", tags(tier="gold"), stable_id="2"))
    world.sync()
    world.add("people", column("b", PII, stable_id="1"), column("a", tags(tier="gold"), stable_id="2"))

    world.sync()

    assert masked("people.a", "people.b") == {"people.b"}
    assert (world.held("people.a"), [line for line in tagsync.dropped if "hive.db" in line]) == ({"tag_tier"}, [])
    assert_settled()


def test_a_rebuild_and_a_partition_key_move_keep_the_twin(world, masked, assert_settled):
    world.add("people", "id", "email", incarnation="1")
    world.sync()
    world.classify("people.email", "PII")
    world.sync()
    guid = world.twin("people.email")["guid"]

    for is_key in (False, True, False):
        world.add("people", "id", column("email", partition_key=is_key), incarnation="2")
        world.sync(event("people"))
        assert (masked("people.email"), world.twin("people.email")["guid"]) == ({"people.email"}, guid)

    gone = world.tables["db"].pop("people")
    world.sync(event("people"))
    assert (masked("people.email"), world.twin("people"), world.twin("")) == (set(), None, None)
    world.put("db", gone._replace(incarnation="3"))
    world.sync()
    assert masked("people.email") == {"people.email"}
    assert_settled()


def test_a_twin_holds_one_of_two_values_and_the_report_says_so(world, atlas):
    world.add("people", "email")
    world.add_view("v", "SELECT email FROM people", "email")
    world.sync()
    world.classify("people.email", "Reviewed", {"by": "ann"}, propagate=True)
    world.classify("v.email", "Reviewed", {"by": "bob"})
    eventually(lambda: world.inherited("v.email"))

    (warning,) = world.sync().warnings

    assert atlas.classifications(world.twin("v.email")) == {"Reviewed": {"by": "bob"}}
    assert (str(warning.scope), "db.v.email has Reviewed with other" in warning.cause) == ("mem/db/v", True)
