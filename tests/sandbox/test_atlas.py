import json
import shlex
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from bridge.sandbox import SandboxError, processes
from bridge.sandbox import atlas as sandbox
from tests.faults.restart import SyncAcrossRestart
from tests.support.atlas import Steward
from tests.support.cli import Cli
from tests.support.proxy import Proxy, Reply
from tests.support.servers import fresh_atlas


@pytest.mark.server
def test_a_sandbox_is_on_loopback_and_keeps_its_data(tmp_path):
    home, cli = tmp_path / "my sandbox", Cli(tmp_path)
    with fresh_atlas(home, kafka=True) as first:
        assert sandbox.up(home, processes.free_port()) == sandbox.status(home) == first
        sockets = psutil.Process(first.pid).net_connections("inet")
        listening = [f"{item.laddr.ip}:{item.laddr.port}" for item in sockets if item.status == psutil.CONN_LISTEN]
        assert len(listening) == 4  # They are Atlas, Solr, Kafka and ZooKeeper.
        assert first.kafka in listening
        assert first.kafka in cli("sandbox", "up", "--kafka", "--home", home).stdout
        assert json.loads(cli("sandbox", "up", "--json", "--home", home).stdout)["kafka"] == first.kafka
        assert all(ip_address(item.laddr.ip).is_loopback for item in sockets if item.laddr)
        assert requests.get(f"{first.url}/login.jsp", timeout=60).ok
        before = Steward(first.url).create("hive_table", "sales.orders@kept", short_name="orders")
        interrupted = SyncAcrossRestart(first)
    assert (sandbox.status(home), sandbox.down(home), psutil.pid_exists(first.pid)) == (None, False, False)

    with fresh_atlas(home, audit=False) as second:
        interrupted.finish(second)
        steward = Steward(second.url)
        assert steward.get("hive_table", "sales.orders@kept")["guid"] == before["guid"]
        assert steward.call("POST", "search/basic", {"query": "orders"})["entities"][0]["guid"] == before["guid"]
        steward.delete(before)
        assert steward.audit(before) == []
        assert steward.call("PUT", "admin/purge", [before["guid"]])["mutatedEntities"]["PURGE"]

        with pytest.raises(SandboxError, match="running without Kafka"):
            sandbox.up(home, kafka=True)
        said = cli("sandbox", "up", "--home", home).stdout
        assert second.url in said
        assert "has stopped" in cli(*shlex.split(said.rpartition("atlas-bridge ")[2])).stdout
        assert sandbox.status(home) is None


def test_history_is_complete_and_readable_under_four_writers(atlas_settings, namespace):
    def write_and_read(writer):
        steward = Steward(**atlas_settings)
        table = steward.create("hive_table", f"sales.t{writer}@{namespace}")
        for version in range(10):
            steward.set_user_description(table, f"version {version}")
            assert f"version {version}" in steward.audit(table)[0]["details"]
        return [event["action"] for event in steward.audit(table)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(4))) == [["ENTITY_UPDATE"] * 10 + ["ENTITY_CREATE"]] * 4


def test_history_pages_by_start_key(atlas, namespace):
    table = atlas.create("hive_table", f"sales.orders@{namespace}")
    for text in "abc":
        atlas.set_user_description(table, text)
    events = atlas.audit(table)
    assert atlas.call("GET", f"entity/{table['guid']}/audit", startKey=events[1]["eventKey"], count=2) == events[1:3]


@pytest.mark.server
def test_a_failed_start_names_the_log(tmp_path):
    with pytest.raises(SandboxError, match=r"Atlas stopped while starting\. See .*atlas\.log"):
        sandbox.up(tmp_path, processes.free_port(), heap="lots")
    assert "Invalid maximum heap size" in sandbox.log_path(tmp_path).read_text()
    assert sandbox.status(tmp_path) is None


def test_a_server_that_answers_503_is_stopped(tmp_path):
    # A process's command line can be empty just after its start, so the test waits until it runs.
    started = tmp_path / "started"
    script = f"import time; open({str(started)!r}, 'w').close(); time.sleep(60)"
    command = [sys.executable, "-c", script, f"-Datlas.home={tmp_path}"]
    with (
        processes.running("Broken", command, tmp_path / "log", started.exists) as broken,
        Proxy("", hook=lambda request: Reply(503)) as server,
    ):
        (tmp_path / "process.json").write_text(json.dumps({"pid": broken.pid, "port": urlsplit(server.url).port}))
        with pytest.raises(SandboxError, match=r"Atlas failed to start\. See .*atlas\.log"):
            sandbox.up(tmp_path)
        assert not processes.is_alive(broken)


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SandboxError, match=f"Cannot use port {port}"):
            sandbox.up(tmp_path, port)


@pytest.mark.server
@pytest.mark.parametrize("is_taken", [False, True])
def test_the_default_port_gives_way_if_it_is_taken(is_taken, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        usual = other.getsockname()[1] if is_taken else processes.free_port()
        monkeypatch.setattr(sandbox, "DEFAULT_PORT", usual)
        with pytest.raises(SandboxError, match="Atlas stopped while starting"):
            sandbox.up(tmp_path, heap="lots")  # The port is chosen by then.

    assert (json.loads((tmp_path / "process.json").read_text())["port"] != usual) is is_taken


def test_a_home_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SandboxError, match=r"Cannot run Atlas in .*file"):
        sandbox.up(tmp_path / "file")


def test_down_spares_a_program_that_took_over_the_pid(tmp_path):
    with processes.running("sleep", ["sleep", "60"], tmp_path / "log", lambda: True) as other:
        (tmp_path / "process.json").write_text(json.dumps({"pid": other.pid, "port": 1}))
        assert (sandbox.status(tmp_path), sandbox.down(tmp_path)) == (None, False)
        assert processes.is_alive(other)
