import pytest

from bridge.sandbox.bigquery import field
from bridge.sandbox.bigquery_sample import add_sample_shop
from bridge.sandbox.bigquery_server import THROTTLED
from bridge.sync import Options, run


@pytest.fixture
def sync(bq, namespace, atlas_settings, proxy):
    def synced(backfill=False, **settings):
        source = bq.settings(namespace) | {"retry_for": "0s"} | settings
        config = {"atlas": atlas_settings | {"url": proxy.url}, "sources": {"bq": source}, "deletes": {"after": "0s"}}
        proxy.clear()
        return run(config, [], Options(backfill=backfill))

    return synced


def test_the_sample_shop_arrives_and_a_second_run_writes_nothing(bq, sync, atlas, proxy, namespace):
    add_sample_shop(bq, namespace)
    bq.put_table(f"{namespace}.web.visits_", field("id"))
    assert sync().failures == []

    customers = atlas.get("bigquery_table", f"bigquery:{namespace}.crm.customers")
    assert customers["attributes"]["numRows"] == 48210
    assert customers["attributes"]["primaryKey"] == ["id"]
    assert atlas.classifications(customers) == {"tag_tier": {"value": "gold"}}
    assert len(atlas.columns(customers)) == 5
    email = atlas.get("bigquery_column", f"bigquery:{namespace}.crm.customers.contact.email")
    assert (
        atlas.classifications(email)["tag_sensitivity"].items() >= {"value": "Email", "path": "Personal/Email"}.items()
    )
    family = atlas.get("bigquery_table", f"bigquery:sharded:{namespace}.web.visits_")
    assert family["attributes"]["shardCount"] == 3
    assert atlas.column_names(atlas.get("bigquery_table", f"bigquery:{namespace}.web.visits_")) == ["id"]

    assert (sync().exit_status, proxy.writes) == (0, [])


def test_nothing_is_lost_until_bigquery_says_that_it_is_gone(bq, sync, atlas, proxy, namespace):
    bq.put_table(f"{namespace}.sales.people", field("email", policy_tag=bq.taxonomies.add("Risk", "High")))
    bq.put_table(f"{namespace}.sales.e_20260101", field("id"))
    assert sync().failures == []

    bq.unreachable = {"US"}
    assert (sync().exit_status, proxy.writes) == (1, [])
    bq.unreachable = set()
    for path in ("*/tables*", "*/taxonomies/*"):
        bq.refuse(path, THROTTLED)
        assert (sync().exit_status, proxy.writes) == (1, [])
        bq.allow_all()

    bq.drop_table(f"{namespace}.sales.e_20260101")
    assert sync(policy_tags=False).failures == []
    assert atlas.get("bigquery_table", f"bigquery:sharded:{namespace}.sales.e_") is None
    assert "tag_risk" in atlas.classifications(atlas.get("bigquery_column", f"bigquery:{namespace}.sales.people.email"))


def test_lineage_runs_from_a_load_through_shards_a_view_and_a_script(bq, sync, atlas, proxy, namespace):
    add_sample_shop(bq, namespace)
    bq.put_table(f"{namespace}.crm.mailing", field("address"))
    script = bq.add_query(namespace, "BEGIN ... END", "SCRIPT")["jobReference"]["jobId"]
    stage = "CREATE TEMP TABLE stage AS SELECT email FROM crm.customer_pages WHERE page = 'private-page'"
    bq.add_query(namespace, stage, "CREATE_TABLE_AS_SELECT", parentJobId=script)
    bq.add_query(namespace, "INSERT INTO crm.mailing SELECT email FROM stage", "INSERT", parentJobId=script)
    assert sync().failures == []
    assert not any("private-page" in str(request.json()) for request in proxy.writes if request.method == "POST")

    crm, visits = f"bigquery:{namespace}.crm", f"bigquery:sharded:{namespace}.web.visits_"
    edges = atlas.lineage(atlas.get("bigquery_table", f"{crm}.mailing"), "INPUT")
    assert {(source.partition("@")[0], target) for source, target in edges} == {
        ("gs://shop-landing/visits/", visits),
        (visits, f"{crm}.customer_pages"),
        (f"{crm}.customers", f"{crm}.customer_pages"),
        (f"{crm}.customer_pages", f"{crm}.mailing"),
    }
    assert atlas.lineage(atlas.get("bigquery_column", f"{crm}.mailing.address"), "INPUT") == {
        (f"{crm}.customers.contact.email", f"{crm}.customer_pages.email"),
        (f"{crm}.customer_pages.email", f"{crm}.mailing.address"),
    }
    assert (sync().exit_status, proxy.writes) == (0, [])


def test_a_project_that_is_not_configured_keeps_its_lineage(bq, sync, atlas, namespace):
    bq.put_table(f"{namespace}.sales.orders", field("id"))
    bq.put_table(f"{namespace}.sales.totals", field("id"))
    bq.put_view(f"{namespace}.sales.recent", "SELECT id FROM sales.orders", field("id"))
    bq.add_query(namespace, "INSERT INTO sales.totals SELECT id FROM sales.orders", "INSERT")
    assert sync().failures == []
    orders = atlas.get("bigquery_table", f"bigquery:{namespace}.sales.orders")
    assert len(atlas.lineage(orders)) == 2

    bq.put_dataset(f"other-{namespace}.sales")
    assert sync(backfill=True, projects=[f"other-{namespace}"]).failures == []
    assert len(atlas.lineage(orders)) == 2
    assert len(atlas.lineage(atlas.get("bigquery_column", f"bigquery:{namespace}.sales.orders.id"))) == 2


def test_a_family_keeps_what_any_shard_has_without_reading_them_all_again(bq, sync, atlas, proxy, namespace):
    def shards_read(**settings):
        bq.requests.clear()
        assert sync(**settings).exit_status == 0
        return sum("/tables/e_" in request.path for request in bq.requests)

    family, email = f"bigquery:sharded:{namespace}.web.e_", field("email", policy_tag=bq.taxonomies.add("Risk", "High"))
    for day in range(1, 31):
        bq.put_table(f"{namespace}.web.e_202601{day:02}", field("id"), *[email] * (day == 15))

    assert shards_read() == 30
    assert (shards_read() <= 12, proxy.writes) == (True, [])
    assert "tag_risk" in atlas.classifications(atlas.get("bigquery_column", f"{family}.email"))
    assert shards_read(backfill=True) == 30

    bq.drop_table(f"{namespace}.web.e_20260115")
    shards_read()
    assert atlas.column_names(atlas.get("bigquery_table", family)) == ["id"]


def test_a_column_keeps_its_classification_when_its_taxonomy_is_denied(bq, sync, atlas, namespace):
    high = bq.taxonomies.add("Risk", "High")
    bq.put_table(f"{namespace}.crm.old", field("email", policy_tag=high))
    sync()
    bq.put_table(f"{namespace}.crm.new", field("email", policy_tag=high))
    old, new = (f"bigquery:{namespace}.crm.{name}.email" for name in ("old", "new"))

    bq.refuse("*/taxonomies/*")
    assert sync().exit_status == 0
    assert atlas.classifications(atlas.get("bigquery_column", old)).keys() == {"tag_risk", "tag_policy_tag"}
    assert atlas.classifications(atlas.get("bigquery_column", new)) == {"tag_policy_tag": {"value": high}}

    bq.allow_all()
    assert sync().exit_status == 0
    assert atlas.classifications(atlas.get("bigquery_column", new)).keys() == {"tag_risk"}


def test_lineage_runs_through_a_link_biglake_and_any_spelling(bq, sync, atlas, namespace):
    ours, theirs, id_ = namespace, f"{namespace}-publisher", field("id")
    bq.put_table(f"{theirs}.market.people", id_)
    bq.link_dataset(f"{ours}.bought", f"{theirs}.market")
    bq.put_dataset(f"{ours}.my-lake.raw", type="BIGLAKE_ICEBERG")
    storage = {"storageDescriptor": {"locationUri": f"gs://{namespace}/raw/events"}}
    bq.put_table(f"{ours}.my-lake.raw.events", id_, externalCatalogTableOptions=storage)
    bq.put_dataset(f"{ours}.Crm", isCaseInsensitive=True)
    bq.put_table(f"{ours}.Crm.Leads", id_)
    sql = " UNION ALL ".join(
        f"SELECT id FROM {t}" for t in ("bought.people", f"`{ours}.my-lake.raw.events`", "crm.LEADS")
    )
    bq.put_view(f"{ours}.Crm.everyone", sql, id_)
    bq.put_function(f"{ours}.Crm.some", "SELECT id AS person FROM Crm.everyone WHERE id > least")
    bq.put_view(f"{ours}.Crm.top", f"SELECT person FROM `{ours}.Crm.some`(5)", field("person"))
    assert sync(projects=[f"{namespace}*"]).failures == []

    lake, everyone = f"bigquery:{ours}.`my-lake.raw`.events", f"bigquery:{ours}.Crm.everyone.id"
    assert atlas.lineage(atlas.get("bigquery_column", f"bigquery:{ours}.Crm.top.person"), "INPUT") == {
        (f"bigquery:{ours}.Crm.some.person", f"bigquery:{ours}.Crm.top.person"),
        (f"bigquery:{theirs}.market.people.id", f"bigquery:{ours}.bought.people.id"),
        (f"bigquery:{ours}.bought.people.id", everyone),
        (f"{lake}.id", everyone),
        (f"bigquery:{ours}.Crm.Leads.id", everyone),
        (everyone, f"bigquery:{ours}.Crm.some.person"),
    }
    ((path, _),) = atlas.lineage(atlas.get("bigquery_table", lake), "INPUT")
    assert path.startswith(f"gs://{namespace}/raw/events/")

    bq.unlisted.add(theirs)
    del bq.datasets[f"{theirs}.market"]
    (failure,) = sync(projects=[f"{namespace}*"]).failures
    assert f"no longer lists the project {theirs}" in failure.cause
    assert len(atlas.lineage(atlas.get("bigquery_table", f"bigquery:{ours}.bought.people"), "INPUT")) == 1
