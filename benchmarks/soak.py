"""A simulated year of nightly rebuilds, dated tables, query history and job runs, through one long-lived connection.

From the second month on, requests, bytes, live entities and memory are to stay flat. Only this process's clock runs
ahead, so the proxy turns each simulated time in a search into the real time at which it passed.

Atlas lists a deleted table on its database until an administrator purges it. Those bytes grow, and are shown apart.
"""

import argparse
import gc
import json
import re
import sys
import time
import uuid
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import psutil

from benchmarks.aging import new_lake, observed_atlas, traffic, verdict
from bridge.atlas.connection import Atlas
from bridge.sync import run
from tests.lineage.lake import Lake
from tests.support.proxy import Proxy, Reply, Request

MONTH = 30
KEPT_DAYS = 6  # Of a dated table.
LASTING_TABLES = 20
HEAD_START = 10  # Days. It tells a simulated time from a real one.
TOLERANCE = 1.1
_MILLISECONDS = re.compile(rb'(?<=")\d{13}(?=")')


class Month(NamedTuple):
    requests: float  # For each sync.
    kilobytes: float
    idle_requests: int  # Of one more sync at its end.
    idle_kilobytes: float
    live_entities: int
    mebibytes: float


class Timeline:
    """When each sync began, in simulated and in real milliseconds."""

    def __init__(self) -> None:
        self._simulated: list[int] = []
        self._real: list[int] = []

    def note(self) -> None:
        self._simulated.append(int(time.time() * 1000))
        self._real.append(time.time_ns() // 10**6)

    def translate(self, request: Request) -> None:
        if request.path.endswith("search/basic"):
            request.body = _MILLISECONDS.sub(lambda found: b"%d" % self._real_time(int(found[0])), request.body)

    def _real_time(self, moment: int) -> int:
        if moment < self._real[-1] + 86400_000:
            return moment
        return self._real[min(bisect_left(self._simulated, moment), len(self._real) - 1)]


def pass_a_night(lake: Lake, day: int, now: datetime) -> None:
    build, dated = uuid.uuid4(), f"events_{now:%Y%m%d}"
    lake.add("model", "id", "email", location=f"s3://lake/model/{build}", incarnation=str(day))
    lake.add(dated, "id", location=f"s3://lake/events/{dated}")
    lake.tables["db"].pop(f"events_{now - timedelta(days=KEPT_DAYS):%Y%m%d}", None)
    scratch = f"model__dbt_tmp_{str(build).replace('-', '_')}"
    statements = (
        f"CREATE TABLE {scratch} AS SELECT id, email FROM raw",
        f"INSERT INTO model SELECT id, email FROM {scratch}",
        f"CREATE TABLE {dated} AS SELECT id FROM t0",
        f"CREATE TABLE adhoc_{day} AS SELECT * FROM model",
        f"INSERT INTO t1 SELECT id FROM t2 AS fix_{day}",
        f"ALTER TABLE adhoc_{day} RENAME TO kept_{day}",
    )
    ran_at = now - timedelta(hours=2)
    lake.flows += [lake.query(sql, ran_at + timedelta(minutes=n)) for n, sql in enumerate(statements)]
    lake.flows.append(lake.job("export", ["t3"], f"s3://lake/export/dt={now:%Y-%m-%d}", ran_at))


class Soak:
    def __init__(self, lake: Lake, proxy: Proxy) -> None:
        self._lake, self._proxy, self._timeline = lake, proxy, Timeline()
        lake.add_secret("raw", "id", "email", location="s3://lake/raw")
        lake.add_view("recent", "SELECT id, email FROM model", "id", "email")
        for number in range(LASTING_TABLES):
            lake.add(f"t{number}", "id", location=f"s3://lake/t{number}")
        self._config = lake.load_config()
        self._atlas = Atlas(self._config.atlas)
        self._start = datetime.now(UTC)
        self._listed: list[int] = []  # The bytes of each deleted table that Atlas has listed in this sync.
        proxy.hook = self._relay

    def month(self, days: range, nights_per_sync: int) -> Month:
        lake, costs = self._lake, []
        for day in days:
            pass_a_night(lake, day, self._start + timedelta(days=HEAD_START + day))
            if (day + 1) % nights_per_sync == 0:
                costs.append(self._sync(day))
        requests, size = (sum(column) / len(costs) for column in zip(*costs, strict=True))
        live = len(lake.atlas.names("Referenceable", f"@{lake.namespace}")) + len(lake.records())
        idle = self._sync(days[-1] + 0.25)
        gc.collect()
        return Month(requests, size / 1000, idle[0], idle[1] / 1000, live, psutil.Process().memory_info().rss / 2**20)

    def _relay(self, request: Request) -> Reply:
        self._timeline.translate(request)
        reply = request.forward()
        if request.method == "GET" and request.path.endswith("entity/bulk") and reply.status == 200:
            databases = (entity for entity in reply.json().get("entities", ()) if entity["typeName"] == "hive_db")
            ends = (end for each in databases for end in each.get("relationshipAttributes", {}).get("tables", ()))
            deleted = (end for end in ends if end["entityStatus"] == "DELETED")
            self._listed += [len(json.dumps(end, separators=(",", ":"))) for end in deleted]
        return reply

    def _sync(self, day: float) -> tuple[int, int]:
        self._proxy.clear()
        self._listed.clear()
        with self._lake.days_later(HEAD_START + day):
            self._timeline.note()
            report = run(self._config, atlas=self._atlas)
        if report.exit_status:
            sys.exit(f"The sync of day {day} went wrong: {report.to_json()}")
        self._lake.flows = []
        requests, size = traffic(self._proxy)
        return requests, size - sum(self._listed)

    def deleted_tables(self) -> str:
        count, size = len(self._listed), sum(self._listed)
        return f"Not counted above: {size / 1000:.0f} kB in each sync for the {count} deleted tables that Atlas lists"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=360, help="in whole months of 30, and at least 90")
    parser.add_argument("--nights-per-sync", type=int, default=3, choices=(1, 2, 3, 5, 6))
    options = parser.parse_args(argv)
    if options.days < 3 * MONTH:
        parser.error("it takes 90 days to compare a month with the second")
    months = []
    print("month", *Month._fields, sep="  ")
    with observed_atlas() as (atlas, proxy, settings):
        soak = Soak(new_lake(atlas, settings), proxy)
        for number in range(options.days // MONTH):
            months.append(soak.month(range(number * MONTH, (number + 1) * MONTH), options.nights_per_sync))
            cells = (f"{value:{len(name)}.0f}" for name, value in months[-1]._asdict().items())
            print(f"{number + 1:5}", *cells, sep="  ", flush=True)
    print(soak.deleted_tables())
    results = []
    half = (len(months) - 1) // 2  # Means are compared, since a checkpoint of the sync moves only now and then.
    for name, values in zip(Month._fields, zip(*months[1:], strict=True), strict=True):
        ratio = sum(values[-half:]) / sum(values[:half])
        measured = f"{name}, the last {half} months against the {half} after the first: {ratio:.2f}x"
        results.append(verdict(ratio <= TOLERANCE, measured, f"flat, at most {TOLERANCE}x"))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
