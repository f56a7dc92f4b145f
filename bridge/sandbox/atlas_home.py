"""Writes the settings of one sandbox into its home folder."""

import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from bridge.sandbox.atlas_install import Installation
from bridge.sandbox.processes import LOOPBACK, free_port

Role = dict[str, object]  # As in the policy file of Atlas's simple authorizer.

_SOLR_CORES = ["vertex_index", "edge_index", "fulltext_index"]
_RECENT_AUDIT = "org.apache.atlas.sandbox.RecentAuditRepository"
_NO_AUDIT = "org.apache.atlas.repository.audit.NoopEntityAuditRepository"

_LOG_SETTINGS = {
    "log4j.rootLogger": "WARN, console",
    "log4j.appender.console": "org.apache.log4j.ConsoleAppender",
    "log4j.appender.console.layout": "org.apache.log4j.PatternLayout",
    "log4j.appender.console.layout.ConversionPattern": "%d %p %c{1}: %m%n",
    "log4j.logger.org.apache.zookeeper": "OFF",
    "log4j.logger.org.janusgraph.graphdb.transaction.StandardJanusGraphTx": "ERROR",
    "log4j.logger.org.apache.solr": "ERROR",
}
# Without a broker, these would report every change.
_KAFKA_LOGS_OFF = {f"log4j.logger.org.apache.{name}": "OFF" for name in ["kafka", "atlas.kafka", "atlas.notification"]}
_KAFKA_DATA = "data/kafka"


class Ports(NamedTuple):
    atlas: int
    kafka: int | None


def prepare(
    home: Path, installed: Installation, ports: Ports, login: tuple[str, str], audit: bool, role: Role | None
) -> list[str]:
    """Write the settings, keep the data, and return the Java arguments. They expect `home` as working directory."""
    solr_port = free_port()
    conf = home / "conf"
    conf.mkdir(exist_ok=True)
    username, password = login
    digest = hashlib.sha256(f"{password}{{{username}}}".encode()).hexdigest()
    _write_properties(conf / "users.properties", {username: f"ADMIN::{digest}"})
    _write_properties(conf / "log4j.properties", _LOG_SETTINGS | ({} if ports.kafka else _KAFKA_LOGS_OFF))
    _write_properties(conf / "atlas-application.properties", _atlas_settings(ports, solr_port, audit, role))
    if role:
        policy = {"roles": {"ROLE": role}, "userRoles": {username: ["ROLE"]}, "groupRoles": {}}
        (conf / "atlas-simple-authz-policy.json").write_text(json.dumps(policy))

    # A broker that was killed is still registered in ZooKeeper's files, which would fail the next start.
    shutil.rmtree(home / _KAFKA_DATA, ignore_errors=True)
    shutil.copytree(installed.models, home / "models", dirs_exist_ok=True)
    solr = home / "data/solr"
    for core in _SOLR_CORES:
        shutil.copytree(installed.solr_core, solr / core / "conf", dirs_exist_ok=True)
        _write_properties(solr / core / "core.properties", {"name": core})
    (solr / "solr.xml").write_text("<solr/>\n")

    properties = {
        "atlas.home": home,
        "atlas.conf": conf,
        "atlas.log.dir": home,
        "solr.log.dir": home,
        "log4j.configuration": (conf / "log4j.properties").as_uri(),
        "file.encoding": "UTF-8",
        "java.net.preferIPv4Stack": "true",
        "jetty.testMode": "true",  # Binds Solr to loopback.
        "sandbox.solr.home": solr,
        "sandbox.solr.port": solr_port,
    }
    classpath = os.pathsep.join(["conf", str(installed.classes), f"{installed.webapp}/WEB-INF/lib/*"])
    return [
        *(f"-D{key}={value}" for key, value in properties.items()),
        *("-cp", classpath, "org.apache.atlas.sandbox.Launcher"),
        *("-app", str(installed.webapp), "-port", str(ports.atlas)),
    ]


def _atlas_settings(ports: Ports, solr_port: int, audit: bool, role: Role | None) -> dict[str, str]:
    settings = {
        "server.bind.address": LOOPBACK,
        "rest.address": f"http://{LOOPBACK}:{ports.atlas}",
        "enableTLS": "false",
        "graph.storage.backend": "berkeleyje",
        "graph.storage.directory": "data/graph",
        "graph.storage.berkeleyje.cache-percentage": "25",  # The default, 65, leaves too little for the rest.
        "graph.index.search.backend": "solr",
        "graph.index.search.solr.mode": "http",
        "graph.index.search.solr.http-urls": f"http://{LOOPBACK}:{solr_port}/solr",
        "authentication.method.file": "true",
        "authentication.method.file.filename": "conf/users.properties",
        "authentication.method.kerberos": "false",
        "authentication.method.ldap.type": "none",
        "authorizer.impl": "simple" if role else "none",
        "notification.consumer.disabled": "true",
        "EntityAuditRepository.impl": _RECENT_AUDIT if audit else _NO_AUDIT,
        **(_embedded_kafka(ports.kafka) if ports.kafka else _no_kafka()),
    }
    return {f"atlas.{key}": value for key, value in settings.items()}


def _embedded_kafka(port: int) -> dict[str, str]:
    return {
        "notification.embedded": "true",
        "kafka.data": _KAFKA_DATA,
        # Atlas binds the broker and ZooKeeper to the hosts of these two addresses.
        "kafka.bootstrap.servers": f"{LOOPBACK}:{port}",
        "kafka.zookeeper.connect": f"{LOOPBACK}:{free_port()}",
        # The defaults, 6 s each, are too short for a busy machine.
        "kafka.zookeeper.connection.timeout.ms": "60000",
        "kafka.zookeeper.session.timeout.ms": "10000",  # Atlas's ZooKeeper grants no more than this.
        "kafka.offsets.topic.replication.factor": "1",
        "kafka.offsets.topic.num.partitions": "1",
        "kafka.log.cleaner.enable": "false",  # Its buffer takes 128 MB of the heap.
    }


def _no_kafka() -> dict[str, str]:
    return {
        "notification.embedded": "false",
        "kafka.max.block.ms": "0",
        # Both addresses are required. Nothing can listen on port 0, so no other program is ever contacted.
        "kafka.bootstrap.servers": f"{LOOPBACK}:0",
        "kafka.zookeeper.connect": f"{LOOPBACK}:0",
        "kafka.reconnect.backoff.ms": "60000",
        "kafka.reconnect.backoff.max.ms": "60000",
    }


def _write_properties(path: Path, properties: dict[str, str]) -> None:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
