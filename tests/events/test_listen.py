"""`listen`: SQS, Pub/Sub and the OpenLineage endpoint."""

import gzip
import http.client
import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import psutil
import pytest
import requests
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.uuid import generate_new_uuid
from prometheus_client.parser import text_string_to_metric_families

from bridge.config import parse_config
from bridge.events import listener, server
from bridge.events.files import apply_files
from bridge.model import ConfigError, SourceError
from bridge.sandbox.bigquery import FakeBigQuery, field
from bridge.sandbox.processes import free_port, is_listening
from bridge.sources.openlineage import MAX_EVENT_BYTES
from tests.events.lake import TOKEN, eventually
from tests.events.pubsub import FakePubSub
from tests.events.wrapping import ENVELOPES, table_event
from tests.sources.bigquery.audit_entries import table_changed
from tests.support.cli import COMMAND
from tests.support.google_catalog import FakeDataplex, group_path
from tests.support.google_catalog_world import CatalogWorld
from tests.support.openlineage_events import RunOf, dataset
from tests.support.proxy import Fault, Reply

AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture(autouse=True)
def patient_answers(monkeypatch):
    """So that a busy machine changes no answer."""
    monkeypatch.setattr(server, "ANSWER_WITHIN_SECONDS", 60)


@contextmanager
def listening(settings, **events):
    """Yields the endpoint's address. The settings may be changed meanwhile."""
    port, stop = free_port(), threading.Event()
    settings["events"] = {"poll": "1s", "http": {"port": port}, **events}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(listener.listen, lambda: parse_config(settings), stop)
        try:
            eventually(lambda: "jobs" not in settings["sources"] or running.done() or is_listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            stop.set()
            running.result()


def test_the_command_works_off_a_queue_and_gives_back_the_rest_on_sigterm(lake, cli, queue, proxy, columns):
    lake.put("orders", "id")
    port = free_port()
    cli.configure(lake.settings | {"events": {"queues": queue.url, "poll": "1s", "http": {"port": port}}})
    queue.send(table_event("orders"), "poison")
    with subprocess.Popen([COMMAND, "listen"], cwd=cli.folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            eventually(lambda: len(queue) == 0)
            assert (columns("orders"), len(queue.dead_letters())) == (["id"], 1)
            bound = [c.laddr for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
            assert bound == [("127.0.0.1", port)]

            proxy.hook = lambda request: Reply(503)
            proxy.clear()
            sent = queue.send(table_event("orders"))
            eventually(lambda: proxy.requests)
        finally:
            process.terminate()
        log = process.communicate(timeout=30)[1]
    assert (process.returncode, "Traceback" in log) == (0, False)
    assert [message["MessageId"] for message in queue.receive()] == sent


def test_an_outage_uses_up_no_receive_attempts(lake, aws, queue, proxy, columns, monkeypatch):
    monkeypatch.setattr(listener, "LONGEST_PAUSE_SECONDS", 0.3)
    monkeypatch.setattr(listener, "RENEW_EVERY_SECONDS", 0.1)
    lake.put("orders", "id")
    proxy.hook = lambda request: Reply(503)
    queue.send(table_event("orders"))
    with listening(lake.settings, queues=[queue.url]):
        eventually(lambda: proxy.requests)
        polls = len(aws.called("sqs:ReceiveMessage"))
        eventually(lambda: len(proxy.requests) >= 4)
        assert (len(aws.called("sqs:ReceiveMessage")), len(queue), queue.receive()) == (polls, 1, [])
        assert len(queue.delays()) > 2 * len(proxy.requests)

        proxy.hook = None
        eventually(lambda: len(queue) == 0)
        assert columns("orders") == ["id"]


def test_health_and_metrics_are_served_through_an_outage(lake, queue, proxy, monkeypatch):
    monkeypatch.setattr(listener, "LONGEST_PAUSE_SECONDS", 0.3)
    del lake.settings["sources"]["jobs"]
    lake.put("orders", "id")
    proxy.hook = lambda request: Reply(503)
    with listening(lake.settings, queues=[queue.url]) as url:

        def metrics():
            text = requests.get(f"{url}/metrics").text
            assert "orders" not in text and lake.namespace not in text
            samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
            assert all(sample.name.startswith("atlas_bridge_") and not sample.labels for sample in samples)
            return {sample.name.removeprefix("atlas_bridge_"): sample.value for sample in samples}

        eventually(lambda: is_listening(int(url.rpartition(":")[2])))
        queue.send(table_event("orders"))
        eventually(lambda: metrics()["failures_total"] and metrics()["event_age_seconds"] > 1)
        assert requests.get(f"{url}/healthz").status_code == 200

        proxy.hook = None
        queue.send("poison")
        eventually(lambda: len(queue) == 0 and metrics()["event_age_seconds"] == 0)
        wanted = {"changes_total": 2, "dead_letters_total": 1, "held_deletes_total": 0, "dropped_events_total": 0}
        assert metrics().items() >= wanted.items()


def test_a_probe_does_not_queue_behind_events_that_wait_for_atlas(lake, proxy, monkeypatch):
    monkeypatch.setattr("bridge.events.server.ANSWER_WITHIN_SECONDS", 60)
    proxy.hook = lambda request: Fault.HANG
    event = RunOf("job").event("COMPLETE", [dataset("/a", "s3://lake")], [dataset("/b", "s3://lake")])
    with listening(lake.settings) as url, ThreadPoolExecutor(8) as pool:
        posts = [pool.submit(requests.post, f"{url}/api/v1/lineage", json=event, headers=AUTHORISED) for _ in range(8)]
        try:
            eventually(lambda: proxy.requests)
            assert requests.get(f"{url}/healthz", timeout=15).text == "ok"
            assert not any(post.done() for post in posts)
        finally:
            proxy.hook = lambda request: Reply(503)
            proxy.release()


def test_a_port_that_nobody_asked_for_may_be_taken(lake, queue, monkeypatch):
    del lake.settings["sources"]["jobs"]
    config, stop = parse_config(lake.settings | {"events": {"queues": queue.url}}), threading.Event()
    stop.set()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setitem(vars(config.events.http), "port", taken.getsockname()[1])
        queue.send("poison")
        listener.listen(lambda: config, stop)
    assert queue.delays() == [0]


def test_a_refused_login_reloads_the_secrets(lake, queue, proxy, columns, tmp_path):
    secret, password = tmp_path / "password", lake.settings["atlas"]["password"]
    secret.write_text("the-old-password")
    lake.settings["atlas"]["password"] = f"${{file:{secret}}}"
    lake.put("orders", "id")
    queue.send(table_event("orders"))
    with listening(lake.settings, queues=[queue.url]):
        eventually(lambda: any(request.status == 401 for request in proxy.requests))
        secret.write_text(password)
        eventually(lambda: len(queue) == 0)
    assert columns("orders") == ["id"]


def test_a_mistake_is_told_at_the_start(lake, queue):
    def listen(**events):
        listener.listen(lambda: parse_config(lake.settings | {"events": events}), threading.Event())

    with listening(lake.settings) as url, pytest.raises(ConfigError, match="cannot listen on"):
        listen(http={"port": url.rpartition(":")[2]})
    del lake.settings["sources"]["jobs"]
    with pytest.raises(ConfigError, match="nothing to listen to"):
        listen()
    with pytest.raises(SourceError, match="ReceiveMessage"):
        listen(queues=[queue.url + "-misspelt"], http={"port": free_port()})


def test_googles_events_come_through_files_and_pubsub(atlas, atlas_settings, proxy, namespace, tmp_path):
    table = f"{namespace}.sales.orders"
    with FakeBigQuery() as bigquery, FakeDataplex() as dataplex, FakePubSub() as pubsub:
        catalog = CatalogWorld(dataplex, namespace)
        sources = {"bq": bigquery.settings(namespace), "catalog": catalog.settings}
        settings = {"atlas": {**atlas_settings, "url": proxy.url, "retries": 0}, "sources": sources}
        events = [table_changed(table), {"entryName": f"{group_path(namespace, 'us', 'landing')}/entries/clicks"}]

        def columns():
            entities = atlas.get("bigquery_table", f"bigquery:{table}"), atlas.get(*catalog.entity("clicks"))
            return [atlas.column_names(entity) for entity in entities]

        bigquery.put_table(table, field("id"))
        catalog.create("clicks")
        (tmp_path / "pulled.json").write_text(json.dumps([ENVELOPES["pubsub pull"](event) for event in events]))
        assert apply_files(parse_config(settings), [str(tmp_path / "pulled.json")]).failures == []
        assert columns() == [["id"], ["id", "email"]]

        bigquery.put_table(table, field("id"), field("added"))
        catalog.change("clicks")
        proxy.hook = lambda request: Reply(503)
        proxy.clear()
        with listening(settings, **pubsub.settings):
            poison, *ids = map(pubsub.publish, [b"\xff", *events])
            eventually(lambda: len(proxy.requests) >= 2)
            assert pubsub.acknowledged in ([], [poison])
            proxy.hook = None
            eventually(lambda: pubsub.acknowledged == [poison, *ids])
        assert columns() == [["id", "added"], ["id", "email", "added"]]
        assert pubsub.deliveries == [poison, *ids]


def test_an_unreadable_pubsub_message_is_dead_lettered_at_once(lake):
    with FakePubSub() as pubsub, listening(lake.settings, **pubsub.settings):
        poison = pubsub.publish(b"\xff{", sender="nightly", googclient_schemaencoding="JSON")
        eventually(lambda: pubsub.acknowledged == [poison], seconds=20)
    (dead,) = pubsub.dead_letters
    attributes = dict(dead.attributes)
    assert attributes.pop("atlasBridgeCause").startswith(f"message {poison}: ")
    assert (dead.data, attributes) == (b"\xff{", {"sender": "nightly"})


@pytest.mark.parametrize(
    "obstacle", [{"denied": {"GetSubscription"}}, {"denied": {"Publish"}}, {"dead_letter_topic": None}]
)
def test_a_pubsub_message_that_cannot_be_dead_lettered_stays(lake, obstacle):
    with FakePubSub() as pubsub, listening(lake.settings, **pubsub.settings):
        vars(pubsub).update(obstacle)
        poison = pubsub.publish(b"\xff")
        eventually(lambda: pubsub.deadlines.get(poison) == 30)
    assert (pubsub.acknowledged, pubsub.dead_letters) == ([], [])


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_stock_client_is_answered_once_atlas_has_the_lineage(lake, aws, atlas, proxy, compression):
    lake.put("orders", "id")
    lake.put("copy", "id")
    lake.sync()
    orders, copy = (dataset(f"table/sales/{t}", f"arn:aws:glue:{aws.region}:{aws.account}") for t in ("orders", "copy"))
    event = RunEvent(
        eventType=RunState.COMPLETE,
        eventTime=datetime.now(UTC).isoformat(),
        run=Run(str(generate_new_uuid())),
        job=Job("etl", lake.namespace),
        inputs=[orders],
        outputs=[copy],
    )
    with listening(lake.settings) as url:
        transport = {"type": "http", "url": url, "auth": {"type": "api_key", "apiKey": TOKEN}, "timeout": 60}
        transport |= {"compression": compression, "retry": {"total": 0}}
        client = OpenLineageClient(config={"transport": transport})
        proxy.hook = lambda request: Reply(503) if request.is_write else None
        with pytest.raises(requests.RequestException, match="503"):
            client.emit(event)
        proxy.hook = None
        client.emit(event)
        assert atlas.lineage(atlas.get("hive_table", lake.name("copy"))) == {(lake.name("orders"), lake.name("copy"))}


def test_a_slow_event_is_answered_in_time_and_still_reaches_atlas(lake, aws, atlas, proxy, monkeypatch):
    lake.put("orders", "id")
    lake.put("copy", "id")
    lake.sync()
    orders, copy = (dataset(f"table/sales/{t}", f"arn:aws:glue:{aws.region}:{aws.account}") for t in ("orders", "copy"))
    event, answered = RunOf(lake.namespace).event("COMPLETE", [orders], [copy]), threading.Event()
    monkeypatch.setattr(server, "ANSWER_WITHIN_SECONDS", 0.1)
    with listening(lake.settings) as url:
        proxy.hook = lambda request: answered.wait(20) and None
        reply = requests.post(f"{url}/api/v1/lineage", json=event, headers=AUTHORISED, timeout=5)
        answered.set()

    assert reply.status_code == 503
    assert atlas.lineage(atlas.get("hive_table", lake.name("copy"))) == {(lake.name("orders"), lake.name("copy"))}


def test_what_the_endpoint_refuses(lake, aws, proxy):
    lake.put("orders", "id")
    start = json.dumps(RunOf("job").event("START")).encode()
    zipped = AUTHORISED | {"Content-Encoding": "gzip"}
    cases = [
        (200, AUTHORISED, start),
        (200, zipped, iter([gzip.compress(start)])),  # In chunks, as the Java client sends gzip.
        (401, {}, start),
        (401, {"Authorization": f"Bearer {TOKEN}é"}, start),
        (401, {"Authorization": f"Basic {TOKEN}"}, start),
        (400, AUTHORISED, b""),
        (400, AUTHORISED, json.dumps(table_event("orders"))),
        (400, zipped, start),
        (413, zipped, gzip.compress(b" " * (MAX_EVENT_BYTES + 1))),
        (415, AUTHORISED | {"Content-Encoding": "br"}, start),
    ]
    with listening(lake.settings) as url:
        statuses = [requests.post(f"{url}/api/v1/lineage", body, headers=h).status_code for _, h, body in cases]
        assert statuses == [status for status, _, _ in cases]
        assert requests.get(f"{url}/api/v1/lineage", headers=AUTHORISED).status_code == 405
        assert requests.post(url, start, headers=AUTHORISED).status_code == 404
        with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:
            connection.request("POST", "/api/v1/lineage", headers={"Content-Length": str(MAX_EVENT_BYTES + 1)})
            assert connection.getresponse().status == 413
    assert proxy.requests == aws.called("glue:*") == []
