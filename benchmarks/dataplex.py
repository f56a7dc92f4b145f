"""What Dataplex's terms and its feed cost in calls, and its time beside BigQuery's, with 50 ms added to each call."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path

from benchmarks import bigquery
from bridge.model import Table
from bridge.sources.base import Context, Hints, Source
from bridge.sources.dataplex import DataplexSettings
from tests.support.google_catalog import FakeDataplex

TERMS, LINKS_OF_A_TERM, LINKS_IN_A_PAGE = 20, 15, 10
SHARDS = 300
HANDFUL = 5
COLUMNS = [{"name": f"column_{number}", "dataType": "STRING"} for number in range(bigquery.COLUMNS)]


def readers(dataplex: FakeDataplex) -> list[Source]:
    dataplex.calls.clear()
    return list(DataplexSettings(**dataplex.settings("bench")).open(Context("catalog", Path(), "bench")))


def full_run(dataplex: FakeDataplex, tables: int) -> tuple[float, int]:
    """Its seconds and its link calls."""
    others, source = readers(dataplex)

    def read(database: str) -> int:
        source.database(database)
        return sum(isinstance(table, Table) for table in source.tables(database, lambda _: True))

    began = time.monotonic()
    list(others.glossary()), list(others.databases())
    with ThreadPoolExecutor(source.parallel_databases) as pool:
        count = sum(pool.map(read, source.databases()))
    if count != tables:
        raise SystemExit(f"Only {count} of {tables} tables were read")
    return time.monotonic() - began, dataplex.calls["LookupEntryLinks"]


def calls_of_a_message(dataplex: FakeDataplex) -> int:
    """For a message about one date shard of many."""
    names = [f"bench.logs.events_{date(2026, 1, 1) + timedelta(day):%Y%m%d}" for day in range(SHARDS)]
    entry = [dataplex.put_bigquery(name, COLUMNS) for name in names][-1]
    dataplex.tag(entry, "pii", {})
    source = readers(dataplex)[1]
    scopes = list(source.scopes_for({"entryName": entry, "fullyQualifiedName": f"bigquery:{names[-1]}"}))
    source.hints = Hints(scopes, lambda *_: {})
    (table,) = source.tables_named("bench.logs", ["events_*"])
    if not (isinstance(table, Table) and table.tags):
        raise SystemExit("The shard's aspect was not read")
    return dataplex.calls.total()


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=7000, help="Over 6,000, so that Dataplex's quota is reached.")
    parser.add_argument("--datasets", type=int, default=50)
    options = parser.parse_args(arguments)
    tables = options.tables
    with FakeDataplex() as dataplex:
        entries = [dataplex.put_bigquery(f"bench.set_{n % options.datasets}.table_{n}", COLUMNS) for n in range(tables)]
        _, without_glossary = full_run(dataplex, tables)
        for number in range(TERMS):
            term = dataplex.put_term("bench", "Glossary", f"Term {number}")
            for link in range(LINKS_OF_A_TERM):
                dataplex.link(entries[(number * LINKS_OF_A_TERM + link) % tables], term)
        dataplex.latency = bigquery.LATENCY
        seconds, with_glossary = full_run(dataplex, tables)
        message = calls_of_a_message(dataplex)
    ratio = seconds * bigquery.measure(tables, options.datasets)[0] / tables
    allowed = TERMS + TERMS * LINKS_OF_A_TERM // LINKS_IN_A_PAGE
    print(f"link calls for {tables} tables with no glossary: {without_glossary} (target 0)")
    print(f"with {TERMS} terms and {TERMS * LINKS_OF_A_TERM} links: {with_glossary} (target {allowed})")
    print(f"calls for a message about one of {SHARDS} shards: {message} (target {HANDFUL})")
    print(f"time of a full read: {ratio:.2f} of BigQuery's (target 1)")
    return 0 if without_glossary == 0 and with_glossary <= allowed and message <= HANDFUL and ratio <= 1 else 1


if __name__ == "__main__":
    raise SystemExit(main())
