"""What the SQL of BigQuery does not tell by itself: wildcards, routines, variables, and what does not parse."""

from bridge.model import Query
from bridge.sandbox.bigquery import field
from bridge.sources.base import History
from bridge.sync import run

ODD = "SELECT id, v FROM {} IN A NEW WAY"


def queries(source):
    return [record for record in source.flows(History()) if isinstance(record, Query)]


def inputs(query):
    return [table.path[-1] for table in query.known_inputs]


def test_lineage_runs_through_wildcards_functions_and_a_script_with_an_odd_statement(
    bq, atlas, atlas_settings, proxy, namespace
):
    columns, w = (field("id"), field("v")), f"{namespace}.w"
    for name in ["obs2021", "obs2022", "sales_eu", "sales_us", "o_wild", "o_odd", "o_after", "o_routine", "m", "e"]:
        bq.put_table(f"{w}.{name}", *columns)
    bq.put_table(f"{w}.hits_202601", field("id"))
    bq.put_table(f"{w}.hits_202602", *columns)
    for view, wildcard in {"v_year": "obs202*", "v_region": "sales_*", "v_month": "hits_*"}.items():
        bq.put_view(f"{w}.{view}", f"SELECT id, v FROM `{w}.{wildcard}`", *columns)
    bq.put_view(
        f"{w}.v_if", "SELECT IF(m.id IS NOT NULL, m, e).* FROM w.m AS m FULL JOIN w.e AS e USING (id)", *columns
    )
    suffix = [{"name": "Suffix", "dataType": {"typeKind": "STRING"}}]
    bq.put_function(f"{w}.some", "SELECT id, CONCAT(v, suffix) AS v FROM w.m", arguments=suffix)
    bq.put_view(f"{w}.v_function", "SELECT * FROM w.some('!')", *columns)

    def job(sql, kind, into=None, reads=(), **more):
        bq.add_query(namespace, sql, kind, into and f"{w}.{into}", reads=[f"{w}.{name}" for name in reads], **more)

    job(f"INSERT `{w}.o_wild` SELECT id, v FROM `{w}.obs202*`", "INSERT", "o_wild", ["obs2021", "obs2022"])
    job("INSERT w.o_routine SELECT id, w.look_up(id) FROM w.m", "INSERT", "o_routine", ["m", "e"])
    script = bq.add_query(namespace, "DECLARE mark STRING DEFAULT '!'; ...", "SCRIPT")["jobReference"]["jobId"]
    job("CREATE TEMP TABLE t AS SELECT * FROM w.m", "CREATE_TABLE_AS_SELECT", reads=["m"], parentJobId=script)
    job("INSERT w.o_odd " + ODD.format("t JOIN w.e"), "INSERT", "o_odd", ["e"], parentJobId=script)
    job("INSERT w.o_after SELECT id, v || mark FROM t", "INSERT", "o_after", parentJobId=script)
    config = {"atlas": atlas_settings | {"url": proxy.url}, "sources": {"bq": bq.settings(namespace)}}

    def feeding(name):
        entity = atlas.get("bigquery_column" if "." in name else "bigquery_table", f"bigquery:{w}.{name}")
        return " ".join(
            sorted(source.removeprefix(f"bigquery:{w}.") for source, _ in atlas.lineage(entity, "INPUT", 1))
        )

    report = run(config)

    expected = {
        "v_year": "obs2021 obs2022",
        "v_region": "sales_eu sales_us",
        "v_region.v": "sales_eu.v sales_us.v",
        "v_month": "hits_202601 hits_202602",
        "v_month.v": "hits_202602.v",
        "o_wild.v": "obs2021.v obs2022.v",
        "v_if.v": "e.v m.v",
        "v_function.v": "some.v",
        "some.v": "m.v",
        "o_routine": "e m",
        "o_odd": "e m",
        "o_after.v": "m.v",
    }
    assert (report.failures, {name: feeding(name) for name in expected}) == ([], expected)
    odd, routine = sorted(warning.cause for warning in report.warnings)
    assert odd.startswith("A statement could not be parsed") and "INSERT w.o_odd" in odd
    assert "may be incomplete for 'id', 'v': the SQL does not show what it takes from 'w.e'" in routine

    proxy.clear()
    bq.refuse("*/datasets/w/tables")
    run(config, ["bq/" + w + "/v_region"])
    bq.allow_all()
    assert feeding("v_region") == "sales_eu sales_us"

    bq.put_table(f"{w}.sales_asia", *columns)
    assert (run(config).failures, feeding("v_region.v")) == ([], "sales_asia.v sales_eu.v sales_us.v")
    proxy.clear()
    assert (run(config).exit_status, proxy.writes) == (0, [])


def test_a_wildcard_that_the_job_repeats_is_looked_up(bq, source):
    for name in ("obs2021", "obs2022", "obs1999", "e_20260101", "e_intraday_20260102"):
        bq.put_table(f"shop.sales.{name}", field("id"))
    sql = "INSERT sales.t SELECT id, '`sales.obs*`' FROM sales.`obs202*`, `shop`.`sales`.`e_*`"
    bq.add_query("shop", sql, "INSERT", reads=["shop.sales.obs202*", "shop.sales.e_*"])
    assert inputs(*queries(source)) == ["e_*", "e_intraday_*", "obs2021", "obs2022"]


def test_only_a_whole_table_is_overwritten(bq, source):
    for into in ("whole", "part$20260101", "shard_20260101"):
        job = bq.add_query("shop", "SELECT id FROM sales.orders", "SELECT", f"shop.sales.{into}")
        job["configuration"]["query"]["writeDisposition"] = "WRITE_TRUNCATE"
    bq.add_query("shop", "SELECT id FROM sales.orders", "SELECT", "shop.sales.appended")
    assert [query.destination.path[-1] for query in queries(source) if query.overwrites] == ["whole"]


def test_a_variable_that_may_hold_data_is_not_taken_for_a_constant(bq, source):
    for number, text in enumerate(["DECLARE a, B INT64; SET a = 1", "DECLARE a INT64; SET a = (SELECT x FROM s.t)"]):
        script = bq.add_query("shop", text, "SCRIPT")["jobReference"]["jobId"]
        bq.add_query("shop", f"INSERT sales.t{number} SELECT a FROM sales.u", "INSERT", parentJobId=script)
    assert {query.sql[13:15]: query.variables for query in queries(source)} == {"t0": ("a", "b"), "t1": ()}
