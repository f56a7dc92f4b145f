"""An LF-tag that is added to a database, changed and removed, and how soon Ranger can hear of a tag."""

import json
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.baselines import open_session
from benchmarks.entities import classification
from benchmarks.events import warm_function
from benchmarks.stage import Stage, fresh_namespace
from benchmarks.timing import COLUMNS, US, Timing, judge, medians, run_cases, show, timed
from bridge.atlas.connection import Atlas
from bridge.config import parse_config
from bridge.sync import Options, run
from tests.events.wrapping import sample, sqs_record
from tests.support.atlas_topic import AtlasTopic

KEY, DATABASE = "tier", "db_0"
THREADS = 8  # As many as we use for these calls.
ONE_BY_ONE, IN_THREADS = "one call after another", f"bare, {THREADS} threads"


class _Lake:
    """One database, which a warm process syncs as it would on an event."""

    def __init__(self, stage: Stage, tables: int, *, delayed: bool) -> None:
        self.namespace = fresh_namespace()
        self._config = parse_config(stage.config(self.namespace, delayed=delayed))
        self._atlas, self.entities = Atlas(self._config.atlas), tables * (COLUMNS + 1)
        stage.servers.fill(1, tables, COLUMNS)
        self.sync()

    def sync(self) -> None:
        report = run(self._config, [f"lake/{DATABASE}"], Options(allow_deletes=self.entities), self._atlas)
        if report.exit_status:
            raise SystemExit(f"The sync went wrong: {report.failures[:3]} {report.held} {report.error or ''}")


class _Calls:
    """Clients that know the guids already, and keep no record of which classifications are theirs."""

    def __init__(self, atlas: dict[str, str], namespace: str) -> None:
        self._session, self._api = open_session(atlas), f"{atlas['url']}/api/atlas/v2/entity"
        wanted = {"attr:qualifiedName": f"{DATABASE}@{namespace}"}
        database = self._session.get(f"{self._api}/uniqueAttribute/type/hive_db", params=wanted).json()["entity"]
        self._tables = []
        for end in database["relationshipAttributes"]["tables"]:
            table = self._session.get(f"{self._api}/guid/{end['guid']}").json()["entity"]
            self._tables.append([end["guid"], *(each["guid"] for each in table["relationshipAttributes"]["columns"])])

    def add(self) -> None:
        for guids in self._tables:
            body = {"classification": classification(KEY, "raw"), "entityGuids": guids}
            self._session.post(f"{self._api}/bulk/classification", json=body).raise_for_status()

    def change(self, threads: int) -> None:
        """It leaves `propagate` out, which spares Atlas 2.5 a task for each call."""
        self._each(threads, "PUT", "classifications", [{"typeName": f"tag_{KEY}", "attributes": {"value": "gold"}}])

    def remove(self, threads: int) -> None:
        self._each(threads, "DELETE", f"classification/tag_{KEY}")

    def _each(self, threads: int, method: str, path: str, body: object = None) -> None:
        def one_table(guids: list[str]) -> None:
            for guid in guids:
                self._session.request(method, f"{self._api}/guid/{guid}/{path}", json=body).raise_for_status()

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(one_table, self._tables))


def on_a_database(stage: Stage, rounds: int, scale: float) -> None:
    _on_a_database(stage, rounds, scale, delayed=False)


def on_a_database_delayed(stage: Stage, rounds: int, scale: float) -> None:
    _on_a_database(stage, rounds, scale, delayed=True)


def _on_a_database(stage: Stage, rounds: int, scale: float, *, delayed: bool) -> None:
    """The other clients work on a copy of the database."""
    tables, servers = max(1, round(20 * scale)), stage.servers
    copy, lake = (_Lake(stage, tables, delayed=delayed) for _ in range(2))
    calls = _Calls(stage.delayed_atlas if delayed else stage.atlas, copy.namespace)
    timings: defaultdict[str, defaultdict[str, list[Timing]]] = defaultdict(lambda: defaultdict(list))
    requests: dict[str, int] = {}

    def ours(step: str, change: Callable[..., None], value: str) -> None:
        change(KEY, value, DATABASE)
        servers.take_traffic()
        timings[step][US].append(timed(lake.sync))
        requests[step], _ = servers.take_traffic()

    for _ in range(rounds):
        ours("Adding", servers.set_tag, "raw")
        ours("Changing", servers.set_tag, "gold")
        ours("Removing", servers.remove_tag, "gold")
        for name, threads in ((ONE_BY_ONE, 1), (IN_THREADS, THREADS)):
            calls.add()
            timings["Changing"][name].append(timed(partial(calls.change, threads)))
            timings["Removing"][name].append(timed(partial(calls.remove, threads)))
    for step, contenders in timings.items():
        title = f"{step} an LF-tag that reaches {lake.entities} entities, {'20 ms' if delayed else 'no delay'}"
        show(title + f" ({requests[step]} requests)" * delayed, times := medians(contenders))
        if ONE_BY_ONE in times:
            ratio, bound = (times[ONE_BY_ONE].seconds / times[name].seconds for name in (US, IN_THREADS))
            judge(f"{ratio:.2f}x {ONE_BY_ONE}, where the bare client has {bound:.2f}x", "3x", is_met=ratio >= 3)
        elif delayed and scale == 1:  # Only the proxy counts requests.
            judge(f"{requests[step]} requests", "50", is_met=requests[step] <= 50)


def to_kafka(stage: Stage, rounds: int, scale: float) -> None:
    """From handing the event to the warm Lambda handler, until a consumer has the column's notification."""
    lake, seconds = _Lake(stage, max(1, round(20 * scale)), delayed=True), []
    topic = AtlasTopic(stage.sandbox)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as caller:
        config = Path(folder, "config.yaml")
        config.write_text(json.dumps(stage.config(lake.namespace, delayed=True)))
        os.environ["ATLAS_BRIDGE_CONFIG"] = str(config)
        with warm_function() as invoke:
            for column in (f"column_{number}" for number in range(min(COLUMNS, 3 * rounds + 1))):
                stage.servers.set_tag("sensitivity", "pii", DATABASE, "table_0", column)
                topic.catch_up()
                started = time.perf_counter()
                call = caller.submit(invoke, [sqs_record(_column_event(column))])
                _await_tag(topic, f"{DATABASE}.table_0.{column}@{lake.namespace}")
                seconds.append(time.perf_counter() - started)
                call.result()
    topic.close()
    cold, *warm = seconds
    print(f"From a column's LF-tag event to its notification on Kafka, 20 ms; cold: {cold:.2f} s")
    result = f"warm: {statistics.median(warm):.2f} s, and {max(warm):.2f} s at most"
    judge(result, "1 s", is_met=statistics.median(warm) < 1)


def _column_event(column: str) -> object:
    event = sample("cloudtrail-lakeformation-add-column-tags")
    resource = event["detail"]["requestParameters"]["resource"]["tableWithColumns"]
    resource |= {"databaseName": DATABASE, "name": "table_0", "columnNames": [column]}
    return event


def _await_tag(topic: AtlasTopic, name: str) -> None:
    seen, deadline = len(topic.notifications), time.monotonic() + 60
    while not any(each.name == name and each.classifications for each in topic.notifications[seen:]):
        if time.monotonic() > deadline:
            raise SystemExit(f"No notification of a tag on {name} came within a minute.")
        time.sleep(0.01)
        topic.read()


if __name__ == "__main__":
    run_cases(__doc__, on_a_database, on_a_database_delayed, to_kafka, kafka=True)
