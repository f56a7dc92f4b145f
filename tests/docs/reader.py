"""Someone who types the manual's lines into a shell, and the cloud that those lines speak of."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import yaml

from bridge.sandbox.bigquery import field
from bridge.sandbox.bigquery_sample import PROJECT
from bridge.sandbox.lake import SampleLake
from tests.events.wrapping import table_event


class Reader:
    def __init__(self, folder, atlas_settings, namespace):
        self.folder = folder
        self._blanks = {"atlas": atlas_settings["url"], "namespace": namespace}
        # What the manual makes up is pointed at loopback.
        self.own_values = {
            "https://atlas.example.com:21443": atlas_settings["url"],
            "a:9092,b:9092": "127.0.0.1:1,127.0.0.1:2",
            "ATLAS_PASSWORD=...": f"ATLAS_PASSWORD={atlas_settings['password']}",
        }
        self.names = {"primary": namespace}  # The manual's namespaces, and this reader's.
        self._username = atlas_settings.get("username")
        self.profile = [
            f'PATH="{Path(sys.executable).parent}:$PATH"',
            "set -o pipefail",
            # Where byte code is switched off, compiling would be most of each command's time.
            f'export PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX="{folder.parent}/byte-code"',
        ]

    def own(self, text):
        for made_up, own in self.own_values.items():
            text = text.replace(made_up, own)
        return re.sub(r"[\w-]+", lambda word: self.names.get(word[0], word[0]), text)

    def made_up(self, text):
        """With the manual's namespaces again."""
        for made_up, own in reversed(self.names.items()):
            text = text.replace(own, made_up)
        return text

    def configure(self, sections):
        """Put these sections into the config, in place of those that it has."""
        path = self.folder / "atlas-bridge.yaml"
        config = (yaml.safe_load(path.read_text()) if path.exists() else {}) | sections
        config["atlas"] = config["atlas"] | {"username": self._username}
        path.write_text(yaml.safe_dump(config, sort_keys=False))

    def run(self, line, status=0, answers=None):
        line = self.own(line)
        done = self._type(line, answers)
        said = done.stdout + done.stderr
        assert done.returncode == status, f"{line}\n{said}"
        if line.startswith("export "):
            self.profile.append(line)
        return said

    def follow(self, example):
        said = self.run(example.line, example.status, example.answers)
        result = (self.folder / example.writes).read_text("utf-8") if example.writes else said
        assert re.search(example.says, result, re.DOTALL), f"{example.line}\n{result[-3000:]}"

    def _type(self, line, answers):
        keyboard, terminal = os.openpty()
        with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as stdin:
            keys.write((answers or "").format(**self._blanks).encode())
            return subprocess.run(
                ["bash", "-c", "\n".join([*self.profile, line])],
                cwd=self.folder,
                stdin=stdin if answers else subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
            )


class Cloud:
    """The sample lake, with the databases that the manual's examples name."""

    def __init__(self, aws, bigquery):
        self._aws, self._bigquery = aws, bigquery
        self._lake = SampleLake(aws)
        self._lake.create()
        self._lake.add_table("sales", "orders", "Orders", id="bigint", email="string")
        self._lake.add_table("sales", "tmp_load", "Scratch", id="bigint")
        self._lake.add_table("sales", "mailing", "Who gets mail", email="string")
        self._lake.add_table("hr", "people", "Staff", full_name="string")
        columns = {"Columns": [{"Name": "email", "Type": "string"}]}
        view = {"TableType": "VIRTUAL_VIEW", "ViewOriginalText": "SELECT email FROM sales.orders"}
        aws.put_table("sales", {"Name": "recent", "StorageDescriptor": columns, **view})
        bigquery.put_table(f"{PROJECT}.sales.orders", field("id", "INTEGER"))

    def move_on(self, reader):
        """Give the reader more sources, a changed table, and its event in a file and in a queue."""
        path = reader.folder / "atlas-bridge.yaml"
        config = yaml.safe_load(path.read_text())
        config["sources"] |= {"bq": self._bigquery.settings(PROJECT), "jobs": {"type": "openlineage"}}
        path.write_text(yaml.safe_dump(config))

        self._lake.add_table("sales", "orders", "Orders", id="bigint", email="string", channel="string")
        update = table_event("orders")
        (reader.folder / "update.json").write_text(json.dumps(update))
        migration = "ALTER TABLE orders DROP COLUMN email;\nALTER TABLE orders CHANGE id id decimal(20,0);\n"
        (reader.folder / "migration.sql").write_text(migration)
        (reader.folder / "spark.jsonl").write_text(json.dumps(self._spark_run(config)) + "\n")

        # AWS's own command needs another botocore than ours, so this stands in for it with the queue's real reply.
        sqs = self._aws.client("sqs")
        url = sqs.create_queue(QueueName="dead-letters")["QueueUrl"]
        sqs.send_message(QueueUrl=url, MessageBody=json.dumps(update))
        received = {"Messages": sqs.receive_message(QueueUrl=url)["Messages"]}
        (reader.folder / "received.json").write_text(json.dumps(received, indent=4))
        reader.profile.append("aws() { cat received.json; }")

    def _spark_run(self, config):
        event = next(self._lake.spark_events())
        catalog = event["inputs"][0]["namespace"]
        return event | {
            "eventTime": datetime.now(UTC).isoformat(),
            "job": {"namespace": config["sources"]["lake"]["namespace"], "name": "build_mailing"},
            "inputs": [{"namespace": catalog, "name": "table/sales/recent"}],
            "outputs": [{"namespace": catalog, "name": "table/sales/mailing"}],
        }
