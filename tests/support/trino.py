"""A real Trino, the engine that Athena is a fork of, over the mock Glue and S3."""

import atexit
import tempfile
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import trino

from bridge.sandbox.downloads import conda_prefix
from bridge.sandbox.processes import LOOPBACK, free_port, running

FEDERATED = "shop"  # A catalog that Glue knows nothing of.
_PLUGINS = ("hive", "iceberg", "memory")


class Trino:
    def __init__(self, port):
        self.port = port

    def run(self, sql, catalog="awsdatacatalog", schema=None, user="tests"):
        """The column names and the rows."""
        with closing(trino.dbapi.connect(LOOPBACK, self.port, user, catalog=catalog, schema=schema)) as connection:
            cursor = connection.cursor()
            rows = cursor.execute(sql).fetchall()
            return [column[0] for column in cursor.description or ()], rows


@cache
def shared_trino(aws_url, region):
    """One server for the whole process, since it is slow to start."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(running_trino(aws_url, region))


def running_trino(aws_url, region):
    prefix = conda_prefix("trino-434", ["trino-server=434", "openjdk=17"])
    return serving(prefix / "lib/jvm/bin/java", prefix / "opt/trino-server", _PLUGINS, _catalogs(aws_url, region))


@contextmanager
def serving(java, home, plugins, files):
    """Run the Trino in `home`. `files` maps a path to its text, or the stem of a properties file to its settings."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="trino-") as name:
        folder = Path(name)
        (folder / "plugins").mkdir()
        for plugin in plugins:
            (folder / "plugins" / plugin).symlink_to(home / "plugin" / plugin)
        for path, content in {"config": _server_settings(port), **files}.items():
            _write(folder / path, content)
        command = [
            java,
            *("-Xmx1G", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djdk.attach.allowAttachSelf=true"),
            *("-Dcom.amazonaws.sdk.disableEc2Metadata=true", "-Dconfig=config.properties"),
            *("-cp", f"{home}/lib/*", "io.trino.server.TrinoServer"),
        ]
        log = folder / "server.log"
        with running("Trino", command, log, lambda: "SERVER STARTED" in log.read_text(errors="replace")):
            yield Trino(port)


def _write(path, content):
    if isinstance(content, dict):
        path, content = path.with_suffix(".properties"), "".join(f"{key}={value}\n" for key, value in content.items())
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)


def _server_settings(port):
    return {
        "coordinator": "true",
        "node-scheduler.include-coordinator": "true",
        "node.environment": "test",
        "node.id": "n1",
        "node.bind-ip": LOOPBACK,
        "node.internal-address": LOOPBACK,
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{LOOPBACK}:{port}",
        "plugin.dir": "plugins",
        "catalog.config-dir": "catalogs",
    }


def _catalogs(aws_url, region):
    aws = {
        "hive.metastore.glue.region": region,
        "hive.metastore.glue.endpoint-url": aws_url,
        "hive.metastore.glue.aws-access-key": "testing",
        "hive.metastore.glue.aws-secret-key": "testing",
        "hive.s3.endpoint": aws_url,
        "hive.s3.region": region,
        "hive.s3.path-style-access": "true",
        "hive.s3.ssl.enabled": "false",
        "hive.s3.aws-access-key": "testing",
        "hive.s3.aws-secret-key": "testing",
    }
    return {
        "catalogs/awsdatacatalog": {
            "connector.name": "hive",
            "hive.metastore": "glue",
            "hive.security": "allow-all",
            "hive.iceberg-catalog-name": "iceberg",
            "hive.non-managed-table-writes-enabled": "true",
            "hive.collect-column-statistics-on-write": "false",
            "hive.table-statistics-enabled": "false",
            **aws,
        },
        "catalogs/iceberg": {"connector.name": "iceberg", "iceberg.catalog.type": "glue", **aws},
        f"catalogs/{FEDERATED}": {"connector.name": "memory"},
    }
