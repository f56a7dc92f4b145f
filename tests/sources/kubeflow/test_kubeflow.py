import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.model import Gone, Link, SourceError
from bridge.sources.base import History
from bridge.sources.kubeflow.source import KubeflowSource
from bridge.sync import run
from tests.support.mariadb import mariadb_server
from tests.support.reading import ask, open_source, read_tables, remarks, synced


@pytest.fixture
def source(tmp_path):
    def load(change="", **more):
        with closing(sqlite3.connect(tmp_path / "store.db")) as connection:
            connection.executescript(Path(__file__).with_name("store.sql").read_text() + change)
        return open_source({"type": "kubeflow", "url": "sqlite:///store.db", "namespace": "ml", **more}, tmp_path, "ml")

    return load


def edges(source):
    return {flow.name: ([*map(str, flow.inputs)], [*map(str, flow.outputs)]) for flow in source.flows(History())}


def test_each_task_as_it_last_succeeded(source):
    features, model = "source://ml/churn/prepare.features", "source://ml/churn/train.model"
    assert edges(source()) == {
        "churn: prepare": (["bigquery:///shop-prod/crm/people", "s3://lake/raw/orders"], [features]),
        "churn: train": ([features], [model]),
        "scoring: score": ([model], ["s3://lake/scores/eu", "s3://lake/scores/us"]),
    }


def test_artifacts_in_run_folders_have_lasting_names(source):
    store = source()
    tables = read_tables(store, "churn")
    assert {name: table.attributes["uriPattern"] for name, table in tables.items()} == {
        "prepare.features": "minio://mlpipeline/v2/artifacts/churn/*/prepare/*/features",
        "train.model": "minio://mlpipeline/v2/artifacts/churn/*/train/model",
    }
    assert ask(store, "churn", "train.broken") == Gone("train.broken")
    assert remarks(store) == ["2 pipelines"]


def test_patterns_name_pipelines(source):
    assert set(edges(source(exclude="churn"))) == {"scoring: score"}


@pytest.mark.parametrize(("change", "message"), [("DROP TABLE Event", "Event"), ("DELETE FROM Type", "no run")])
def test_another_database_is_an_error(source, change, message):
    with pytest.raises(SourceError, match=message):
        ask(source(change), "churn", "train.model")


@pytest.mark.server
def test_the_same_rows_in_mariadb_and_a_lost_grant(source, tmp_path):
    expected = edges(source())
    with mariadb_server() as server, closing(sqlite3.connect(tmp_path / "store.db")) as store:
        name = server.new_database()
        with server.connect(name) as connection, connection.cursor() as cursor:
            for table in ("Artifact", "Association", "Context", "Event", "Execution", "ExecutionProperty", "Type"):
                (ddl,) = store.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).fetchone()
                cursor.execute(ddl.replace("AUTOINCREMENT", "").replace("epoch` INT", "epoch` BIGINT"))
                for row in store.execute(f"SELECT * FROM {table}"):
                    cursor.execute(f"INSERT INTO {table} VALUES %s", (row,))
        settings = {"type": "kubeflow", "url": server.url(name, name), "namespace": "ml"}
        assert edges(open_source(settings, name="ml")) == expected
        server.run(None, f"REVOKE SELECT ON {name}.* FROM {name}")
        with pytest.raises(SourceError, match="denied"):
            ask(open_source(settings), "churn", "train.model")


def test_in_atlas_lineage_runs_from_the_lake_through_the_model(source, tmp_path, atlas, atlas_settings, namespace):
    source(f"UPDATE Artifact SET uri = replace(uri, '//lake/', '//{namespace}/')")
    ml = {"type": "kubeflow", "url": f"sqlite:///{tmp_path}/store.db", "namespace": namespace}
    synced(atlas_settings, ml=ml)
    steps = atlas.lineage(atlas.get("kubeflow_artifact", f"churn.`train.model`@{namespace}"))
    assert {tuple(name.rpartition("@")[0] for name in step) for step in steps} == {
        (f"s3://{namespace}/raw/orders/", "churn.`prepare.features`"),
        ("churn.`prepare.features`", "churn.`train.model`"),
        ("churn.`train.model`", f"s3://{namespace}/scores/eu/"),
        ("churn.`train.model`", f"s3://{namespace}/scores/us/"),
    }
    assert not synced(atlas_settings, ml=ml).changes


def test_artifacts_that_an_earlier_release_linked_join_their_pipeline_in_place(
    source, tmp_path, atlas, atlas_settings, namespace, monkeypatch
):
    source()
    ml = {"type": "kubeflow", "url": f"sqlite:///{tmp_path}/store.db", "namespace": namespace, "lineage": False}
    shape = KubeflowSource.shape
    earlier = replace(shape.table, link=Link("kubeflow_pipeline_artifacts", "pipeline", "artifacts"))
    with monkeypatch.context() as patch:
        patch.setattr(KubeflowSource, "shape", replace(shape, table=earlier))
        synced(atlas_settings, ml=ml)
    pipeline = atlas.get("kubeflow_pipeline", f"churn@{namespace}")
    artifacts = {artifact["guid"] for artifact in atlas.related(pipeline, "artifacts")}

    synced(atlas_settings, ml=ml)

    assert {artifact["guid"] for artifact in atlas.related(pipeline, "products")} == artifacts
    assert {home["guid"] for guid in artifacts for home in atlas.related(guid, "kubeflowPipeline")} == {
        pipeline["guid"]
    }
    assert not synced(atlas_settings, ml=ml).changes


def test_another_store_at_the_same_address_is_refused(source, tmp_path, atlas, atlas_settings, namespace):
    def sync(change=""):
        (tmp_path / "store.db").unlink(missing_ok=True)
        source(change)
        ml = {"type": "kubeflow", "url": f"sqlite:///{tmp_path}/store.db", "namespace": namespace, "lineage": False}
        return run({"atlas": atlas_settings, "sources": {"ml": ml}, "deletes": {"after": "0s"}})

    assert sync().exit_status == sync("DELETE FROM Context WHERE id = 2").exit_status == 0
    other = sync("UPDATE Context SET name = 'other-' || name")

    assert (other.changes, ["another store" in failure.cause for failure in other.failures]) == ([], [True])
    assert atlas.get("kubeflow_pipeline", f"churn@{namespace}")
