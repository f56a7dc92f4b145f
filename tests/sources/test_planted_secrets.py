"""Secrets in the free text of the sources that need no server of their own reach neither Atlas, a log nor a report."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import ValidationError

from bridge import sync
from tests.support.cdap import FakeCdap, stage
from tests.support.proxy import Proxy
from tests.support.reading import open_source

SHOP = """
CREATE TABLE people (a DEFAULT 'hush', b DEFAULT (lower('hush')), c AS (a || 'hush'), CHECK (a <> 'hush'));
CREATE INDEX some ON people (a, b || 'hush') WHERE a = 'hush';
CREATE VIEW named AS SELECT a, 'hush' AS b /* hush */ FROM people WHERE a = 'hush';
CREATE VIEW unnamed AS SELECT a, 'hush', a = 'hush', a = 'hush hush' FROM people;
"""
ASSETS = """
systems:
  crm:
    description: Reach it at postgresql://me:hush@db/crm
    tags: {password: hush}
    datasets:
      signed: {location: 's3://key:hush@BUCKET/signed?X-Amz-Signature=hush'}
      hooked: {location: 'https://example.com/export?code=hush'}
lineage:
  load: {from: ['s3://key:hush@BUCKET/raw?sig=hush', 'postgresql://me:hush/x@db/shop/t'], to: declared/crm/signed}
  broken: {from: 'me:hush@db', to: declared/crm/signed}
"""
ARTIFACTS = """
UPDATE Artifact SET uri = replace(uri, '//lake/', '//key:hush/x@BUCKET/') || '?code=hush';
"""


def run_script(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return f"sqlite:///{path}"


def deploy(cdap, bucket):
    schema = {"type": "record", "name": "R", "fields": [{"name": "a", "type": "string", "default": "hush"}]}
    query = "SELECT * FROM t WHERE a = 'hush'"
    cdap.deploy(
        "load",
        stage("S3", "batchsource", referenceName="files", path=f"s3n://key:hush/x@{bucket}/in?sig=hush"),
        stage("Database", "batchsource", connectionString="jdbc:mysql://me:hush@db/shop?key=hush", importQuery=query),
        stage("HTTP", "batchsink", referenceName="hook", url="https://example.com/hush", schema=json.dumps(schema)),
    )


def test_in_definitions(tmp_path, atlas, atlas_settings, namespace, caplog):
    store = (Path(__file__).parent / "kubeflow/store.sql").read_text() + ARTIFACTS.replace("BUCKET", namespace)
    (tmp_path / "assets.yaml").write_text(ASSETS.replace("BUCKET", namespace))
    caplog.set_level("DEBUG")
    with FakeCdap() as cdap, Proxy(atlas_settings["url"]) as proxy:
        deploy(cdap, namespace)
        sources = {
            "shop": {"type": "sql", "url": run_script(tmp_path / "shop.db", SHOP)},
            "ml": {"type": "kubeflow", "url": run_script(tmp_path / "store.db", store)},
            "declared": {"type": "file", "path": tmp_path / "assets.yaml"},
            "fusion": cdap.settings(namespace),
        }
        sources = {name: {**source, "namespace": namespace + name} for name, source in sources.items()}
        report = sync.run({"atlas": {**atlas_settings, "url": proxy.url}, "sources": sources})
    sent = "\n".join(request.text for request in proxy.requests)
    assert all(name in sent for name in ("main.unnamed@", "train.model", "crm.signed@", "default.hook.a@"))
    assert len(report.failures) == 1
    assert re.findall(".{0,60}hush", f"{sent} {report!r} {caplog.text}") == []
    compared = f"main.unnamed.a = ? (4)@{namespace}shop"
    assert atlas.lineage(atlas.get("rdbms_column", compared)) == {(f"main.people.a@{namespace}shop", compared)}


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        ("cdap", "https://cdap.example.com/?access_token=hush"),
        ("cdap", "https://me:hush/x@cdap.example.com"),
        ("redis", "redis://hush:1?x@cache.example.com"),
        ("redis", "redis://me:hush/x@cache.example.com"),
        ("redis", "redis://:hush#x@cache.example.com"),
        ("redis", "redis://me:[hush]@cache.example.com"),
    ],
)
def test_in_a_malformed_url(kind, url):
    with pytest.raises(ValidationError) as failure:
        open_source({"type": kind, "url": url, "namespace": "any"})
    assert "hush" not in str(failure.value)
