"""Through the command line, a secret in every free-text place that Glue offers reaches nothing."""

import os
import subprocess

from bridge.sandbox.aws_calls import Refusal
from tests.sources.glue.samples import SECRET, add_connection, add_crawler, add_job, crawled, definition, with_secrets
from tests.support.cli import COMMAND, Cli

URL = f"jdbc:mysql://db.example/shop?user=etl&password={SECRET}"
BUCKET = f"s3://key:{SECRET}@lake/raw"
PARAMETERS = {"password": SECRET, "url": URL, "comment": URL, "path": BUCKET, URL: "in a key"}


def plant(aws):
    glue = aws.client("glue")
    glue.create_database(
        DatabaseInput={"Name": "sales", "Description": URL, "LocationUri": BUCKET, "Parameters": PARAMETERS}
    )
    arn = f"arn:aws:glue:{aws.region}:{aws.account}:database/sales"
    glue.tag_resource(ResourceArn=arn, TagsToAdd={"api_key": SECRET, "origin": URL})
    storage = {"Location": URL, "InputFormat": URL, "OutputFormat": URL, "SerdeInfo": {"SerializationLibrary": URL}}
    key = {"Name": "day", "Type": "date", "Comment": URL, "Parameters": PARAMETERS}
    sql = f"SELECT id FROM leaky WHERE origin <> '{URL}'"
    for table in (
        *with_secrets(),
        crawled("people", "shop.public.people", connectionName="shop"),
        definition("keyed", ["id"], storage, Owner=URL, Parameters=PARAMETERS, PartitionKeys=[key]),
        definition("hive_view", ["id"], TableType="VIRTUAL_VIEW", ViewOriginalText=sql, ViewExpandedText=sql),
        definition("broken_view", ["id"], TableType="VIRTUAL_VIEW", ViewOriginalText=f"SELECT (( '{URL}'"),
    ):
        aws.put_table("sales", table)
    aws.lf_tag({"origin": f"password={SECRET}"}, "sales", "leaky", "id")
    add_connection(aws)
    add_crawler(aws, path=BUCKET)
    add_job(aws, source="people", target="leaky")


def test_no_planted_secret_reaches_atlas_a_log_or_a_report(aws, atlas_settings, proxy, namespace, tmp_path):
    def refuse(call):
        raise Refusal("InvalidInputException", f"Could not connect to {URL}", 400)

    plant(aws)
    rules = [{"key": ["password", "url"], "attribute": "owner"}, {"key": "url", "term": namespace + "/{value}"}]
    source = {"type": "glue", "namespace": namespace, "parameters": "*"}
    cli = Cli(tmp_path)
    cli.configure(
        {"atlas": {**atlas_settings, "url": proxy.url}, "sources": {"lake": source}, "tags": {"rules": rules}}
    )
    debugging = {**os.environ, "ATLAS_BRIDGE_LOG_LEVEL": "DEBUG"}

    runs = [cli("plan", env=debugging), cli("sync", "--json", env=debugging)]
    aws.on("glue:GetTables", refuse)
    # At this level a failure is logged with its traceback, which `cli` would not accept.
    runs.append(subprocess.run([COMMAND, "sync"], cwd=tmp_path, env=debugging, capture_output=True, text=True))

    records = [request.text for request in proxy.requests]
    assert any("FROM leaky" in record for record in records)
    assert any('"owned"' in record for record in records)
    assert "Could not connect" in runs[-1].stderr
    seen = [*records, *((run.stdout, run.stderr) for run in runs)]
    texts = [repr(item).lower() for item in seen]
    assert [text[max(0, at - 150) : at + 30] for text in texts if (at := text.find(SECRET[:7])) >= 0] == []
