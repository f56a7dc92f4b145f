"""Generated views on real engines. `make views` runs the long set."""

import os
from collections import Counter
from itertools import count

import pytest

from tests.sql.generated.engines import PostgresViews, Rejected, TrinoViews
from tests.sql.generated.queries import generated_query
from tests.sql.generated.verdicts import edges_of, traced, verdict
from tests.support.postgres import postgres_server
from tests.support.trino import shared_trino

pytestmark = [pytest.mark.server, pytest.mark.timeout(3600)]

VIEWS = int(os.environ.get("GENERATED_VIEWS", 60))
FIRST_SEED = int(os.environ.get("GENERATED_SEED", 0))
SHARES = {"trino": 0.25, "postgres": 0.75}  # Trino takes ten times as long for a view.


@pytest.fixture(scope="module", params=SHARES)
def engine(request):
    if request.param == "trino":
        aws = request.getfixturevalue("aws_server")
        yield TrinoViews(shared_trino(aws.url, aws.region), "generated")
    else:
        with postgres_server() as server, server.connect() as connection:
            yield PostgresViews(connection, server.url("postgres", server.new_database()))


def stored_views(engine, wanted):
    """An engine rejects a few queries, such as some correlated subqueries. Other seeds take their place."""
    rejected = 0
    for seed in count(FIRST_SEED):
        if seed - FIRST_SEED - rejected == wanted:
            return
        query = generated_query(engine.dialect, seed)
        try:
            yield seed, query, engine.store(query.sql)
        except Rejected as error:
            rejected += 1
            assert rejected <= 3 + wanted // 5, f"too many queries are rejected, such as {query.sql}: {error}"


def test_no_edge_is_wrong_and_none_is_missing_silently(engine):
    wanted = round(VIEWS * SHARES[engine.dialect])
    totals, causes, faults = Counter(), Counter(), []
    for seed, query, stored in stored_views(engine, wanted):
        found = verdict(engine.dialect, query, stored)
        totals.update({name: len(getattr(found, name)) for name in ("arrived", "wrong", "missing", "silent")})
        causes.update(found.causes)
        if found.wrong or found.silent:
            faults.append(f"seed {seed}: wrong {found.wrong}, silently missing {found.silent}\n{stored.query.sql}")
    print(f"\n{engine.dialect}: {wanted} views, edges {dict(totals)}, views by cause of a miss {dict(causes)}")

    assert not faults, min(faults, key=len)
    assert totals["arrived"] > 2 * wanted
    assert totals["missing"] < max(totals["arrived"], 500) / 100  # In a small set, one view may be several percent.


def test_a_key_of_100_columns_is_traced_though_it_is_stored_200_brackets_deep(engine):
    query = engine.store("SELECT " + " || '|' || ".join(["k", "f"] * 50) + " AS key FROM t3").query
    assert query.sql.count("(") > 190
    assert edges_of(traced(query, [("key", "text")]).derived) == {("key", "t3.f"), ("key", "t3.k")}
