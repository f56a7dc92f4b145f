"""A real Apache Atlas on loopback. Its home folder keeps its data between starts."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests
from filelock import FileLock
from platformdirs import user_data_path

from bridge.sandbox import SandboxError, atlas_home, atlas_install, processes

DEFAULT_PORT = 21000
USERNAME = "admin"
PASSWORD = "admin"

# On two cores the parallel collector leaves more time for work than the default, G1.
_JVM_FLAGS = ["-Xms512m", "-XX:+UseParallelGC", "-XX:+ExitOnOutOfMemoryError"]


@dataclass(frozen=True)
class Sandbox:
    """A running Atlas. `home` and `pid` are None for one known only by its URL."""

    url: str
    username: str = USERNAME
    password: str = PASSWORD
    home: Path | None = None
    pid: int | None = None
    kafka: str | None = None  # The host and port of the broker that gets its notifications, if it sends any.


def default_home() -> Path:
    return Path(os.environ.get("ATLAS_BRIDGE_SANDBOX") or user_data_path("atlas-bridge") / "sandbox")


def log_path(home: Path | None = None) -> Path:
    return _resolve(home) / "atlas.log"


def up(
    home: Path | None = None,
    port: int | None = None,
    *,
    audit: bool = True,
    heap: str = "4g",
    role: atlas_home.Role | None = None,
    kafka: bool = False,
) -> Sandbox:
    """Start Atlas, detached, and wait until it answers. One already running in `home` is returned as it is.

    Without a `port` it takes Atlas's usual one or, if that is in use, any other.
    `audit=False` keeps no entity history, for benchmarks. With a `role`, the user may do only what it allows.
    With `kafka`, Atlas runs a broker of its own and sends its notifications there.
    """
    home = _resolve(home)
    try:
        with FileLock(home / "sandbox.lock"):
            process, ports = _find(home) or _launch(home, port, audit, heap, role, kafka)
            sandbox = _describe(home, process, ports)
            processes.wait_until_ready("Atlas", process, lambda: _is_ready(sandbox), log_path(home))
    except OSError as error:
        raise SandboxError(f"Cannot run Atlas in {home}: {error}") from error
    if kafka and not sandbox.kafka:
        raise SandboxError(f"The Atlas in {home} is running without Kafka. Stop it, then start it again.")
    return sandbox


def down(home: Path | None = None) -> bool:
    """Stop the Atlas running in `home` and keep its data. False if there was none."""
    found = _find(_resolve(home))
    if found:
        processes.stop(found[0])
    return found is not None


def status(home: Path | None = None) -> Sandbox | None:
    """The Atlas that is running or starting in `home`, if any."""
    home = _resolve(home)
    found = _find(home)
    return _describe(home, *found) if found else None


def _resolve(home: Path | None) -> Path:
    return (home or default_home()).expanduser().resolve()


def _describe(home: Path, process: psutil.Process, ports: atlas_home.Ports) -> Sandbox:
    kafka = f"{processes.LOOPBACK}:{ports.kafka}" if ports.kafka else None
    return Sandbox(f"http://{processes.LOOPBACK}:{ports.atlas}", home=home, pid=process.pid, kafka=kafka)


def _launch(
    home: Path, port: int | None, audit: bool, heap: str, role: atlas_home.Role | None, kafka: bool
) -> tuple[psutil.Process, atlas_home.Ports]:
    if port is None:
        port = processes.free_port(DEFAULT_PORT)
    processes.require_free(port)
    installed = atlas_install.install()
    ports = atlas_home.Ports(port, processes.free_port() if kafka else None)
    arguments = atlas_home.prepare(home, installed, ports, (USERNAME, PASSWORD), audit, role)
    process = processes.start([installed.java, f"-Xmx{heap}", *_JVM_FLAGS, *arguments], log_path(home))
    (home / "process.json").write_text(json.dumps({"pid": process.pid, "port": port, "kafka_port": ports.kafka}))
    return process, ports


def _find(home: Path) -> tuple[psutil.Process, atlas_home.Ports] | None:
    """The recorded process and ports, unless the pid has since passed to another program."""
    try:
        record = json.loads((home / "process.json").read_text())
        process = psutil.Process(record["pid"])
        if f"-Datlas.home={home}" in process.cmdline():
            return process, atlas_home.Ports(record["port"], record.get("kafka_port"))
    except (FileNotFoundError, NotADirectoryError, json.JSONDecodeError, psutil.Error):
        pass
    return None


def _is_ready(sandbox: Sandbox) -> bool:
    with requests.Session() as session:
        session.trust_env = False  # A proxy cannot reach our loopback.
        try:
            url = f"{sandbox.url}/api/atlas/v2/types/typedef/name/hive_table"
            reply = session.get(url, auth=(sandbox.username, sandbox.password), timeout=5)
        except requests.RequestException:
            return False
    if reply.status_code == requests.codes.service_unavailable:
        raise SandboxError(f"Atlas failed to start. See {log_path(sandbox.home)}")
    return reply.ok
