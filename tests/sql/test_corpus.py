import random
import re
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from bridge.sql.lineage import statement_lineage, tables_in, view_lineage
from bridge.sql.records import IN_FILES, Location, Unparsed

CORPUS = Path(__file__).parent / "corpus"
CATALOG = yaml.safe_load((CORPUS / "catalog.yaml").read_text())


class Case(NamedTuple):
    dialect: str
    title: str
    sql: str
    expected: str

    @property
    def default(self):
        return ("shop",) if self.dialect in ("clickhouse", "mysql", "sqlite") else ("lake", "shop")

    def columns_of(self, name):
        return CATALOG.get(name[-1]) if name[:-1] == self.default else None

    def writes(self, columns_of):
        role, name = re.search(r"(?:\[(view|into) (\w+)\])?$", self.title).groups()
        table = name and (*self.default, name)
        if role == "view":
            return [view_lineage(self.sql, self.dialect, self.default, table, columns_of)]
        return statement_lineage(self.sql, self.dialect, self.default, columns_of, destination=table)

    def show(self, item):
        if isinstance(item, Location):
            return item.uri
        return item[-1] if item[:-1] == self.default else "/".join(item)

    def outcome(self):
        try:
            writes = self.writes(self.columns_of)
        except Unparsed:
            return [("unparsed", [])]
        return [self.describe(write) for write in writes] or [("nothing", [])]

    def describe(self, write):
        head = " ".join([write.operation, self.show(write.target), "<-", *sorted(map(self.show, write.sources))])
        edges = [
            " ".join([edge.target, "<~" if edge.masked else "<-", *(f"{self.show(t)}.{c}" for t, c in edge.sources)])
            for edge in write.columns
        ]
        edges += [f"{each.column} <- ?" for each in write.untraced if each.cause != IN_FILES]
        return head, sorted(edges)

    def expected_outcome(self):
        writes = [write.strip().splitlines() for write in self.expected.split("\n=> ")]
        return [(head, sorted(edge.strip() for edge in edges)) for head, *edges in writes]


def read_cases():
    for path in sorted(CORPUS.glob("*.sql")):
        for block in path.read_text().split("\n\n"):
            title, _, rest = block.partition("\n")
            yield Case(path.stem, title.removeprefix("-- "), *rest.split("\n=> ", 1))


CASES = list(read_cases())
READABLE = [case for case in CASES if case.expected.strip() != "unparsed"]


def label(case):
    return f"{case.dialect}: {case.title}"


@pytest.mark.parametrize("case", CASES, ids=label)
def test_edges(case):
    assert case.outcome() == case.expected_outcome()


def test_a_bom_crlf_and_comments_change_nothing():
    for case in CASES:
        saved = "\ufeff-- it's a note;\r\n" + case.sql.replace("\n", "\r\n") + "\r\n"
        assert case._replace(sql=saved).outcome() == case.expected_outcome(), label(case)


def test_prefetching_tables_in_is_enough():
    for case in READABLE:
        named = tables_in(case.sql, case.dialect, case.default)
        writes = case.writes(case.columns_of)
        used = {item for write in writes for item in write.sources if not isinstance(item, Location)}
        if "[" not in case.title:
            used |= {write.target for write in writes if not isinstance(write.target, Location)}
        assert used <= named, label(case)


def test_an_empty_catalog_gives_no_column_edges():
    for case in READABLE:
        assert not any(write.columns for write in case.writes(lambda _: None)), label(case)


def mutated(case, rng):
    words = re.findall(r"\w+|\S", case.sql) if rng.random() < 0.2 else case.sql.split(" ")
    donor = rng.choice(CASES).sql.split()
    at, start = rng.randrange(len(words)), rng.randrange(len(donor))
    words[at : at + rng.randrange(3)] = donor[start : start + rng.randrange(4)]
    return case._replace(sql=" ".join(words), dialect=rng.choice([case.dialect] * 3 + [rng.choice(CASES).dialect]))


def test_damaged_sql_is_refused_or_gives_only_catalog_columns(caplog):
    rng = random.Random(1)
    edges = 0
    for _ in range(2000):
        case = mutated(rng.choice(CASES), rng)
        try:
            writes = case.writes(case.columns_of)
        except Unparsed:
            continue
        for write in writes:
            for table, column in (source for edge in write.columns for source in edge.sources):
                assert table in write.sources and column in case.columns_of(table), case.sql
                edges += 1
    assert edges > 100
    assert not caplog.records
