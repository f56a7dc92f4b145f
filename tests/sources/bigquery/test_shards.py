"""A family against the plain truth, which is what reading every shard gives."""

import random
from datetime import date, timedelta

import pytest

from bridge.model import Column, Table, Tag
from bridge.sources.bigquery.shards import NOTE, SAMPLED, Note, read_family

HIGH, LOW = (Tag("Risk", value, "policy-tag") for value in ("High", "Low"))


class Shards:
    def __init__(self):
        self.tables, self.created, self.note, self.reads = {}, {}, Note(), 0

    def put(self, day, *columns, is_new=True):
        shard = f"e_{date(2026, 1, 1) + timedelta(day):%Y%m%d}"
        self.tables[shard] = Table("e_*", columns)
        if is_new:
            self.created[shard] = max([self.note.created, *self.created.values()]) + 1
        return shard

    def drop(self, shard):
        del self.tables[shard], self.created[shard]

    def sync(self, *named):
        def read(ids):
            self.reads += len(ids)
            return [(shard, self.tables[shard]) for shard in ids]

        self.reads = 0
        family = read_family(self.created, read, self.note, named)
        self.note = Note.parse(family.attributes.get(NOTE))
        return family


def facts(*tables):
    return {(column.name, tag) for table in tables for column in table.columns for tag in (None, *column.tags)}


@pytest.mark.parametrize("seed", range(30))
def test_a_family_has_just_what_its_shards_have(seed):
    chance, shards = random.Random(seed), Shards()

    def columns():
        rare = (name for name in "abcdef" if chance.random() < 0.05)
        return Column("id"), *(Column(name, tags=chance.choice([(), (HIGH,), (LOW,)])) for name in rare)

    for day in range(40):
        shards.put(day, *columns())
    for day in range(40, 100):
        named = []
        match chance.choice(["new", "new", "load again", "drop", "drop the newest", "edit"]):
            case "new":
                shards.put(day, *columns())
            case "load again":
                shards.put(chance.randrange(day), *columns())
            case "drop":
                shards.drop(chance.choice(sorted(shards.tables)))
            case "drop the newest":
                shards.drop(max(shards.tables))
            case "edit":
                named = [chance.choice(sorted(shards.tables))]
                shards.tables[named[0]] = Table("e_*", columns())
        family = shards.sync(*named)
        assert facts(family) == facts(*shards.tables.values())
        assert family.attributes["shardCount"] == len(shards.tables)
        assert shards.sync() == family


def test_a_daily_run_reads_a_few_shards_even_as_old_ones_expire_and_new_ones_are_tagged_late():
    shards = Shards()
    for day in range(300):
        shards.put(day, Column("email", tags=(HIGH,)), *[Column("fax")] * (day == 150))
    shards.sync()
    for day in range(300, 310):
        shards.drop(min(shards.tables))
        shards.put(day - 1, Column("email", tags=(HIGH,)), is_new=False)
        shards.put(day, Column("email"))
        assert facts(shards.sync()) == {("email", None), ("email", HIGH), ("fax", None)}
        assert shards.reads <= SAMPLED + 5


def test_a_tag_that_no_event_told_of_is_found_in_time_and_then_stays(monkeypatch):
    shards, found = Shards(), []
    for day in range(60):
        shards.put(day, Column("email"))
    shards.sync()
    shards.put(20, Column("email", tags=(HIGH,)), is_new=False)
    for hour in range(72):
        monkeypatch.setattr("bridge.sources.bigquery.shards.time.time", lambda hour=hour: hour * 3600)
        found.append(("email", HIGH) in facts(shards.sync()))
    assert (found[-1], found) == (True, sorted(found))


def test_an_old_field_joins_its_record_however_that_is_spelled_now():
    shards = Shards()
    shards.put(0, Column("user"), Column("email", parents=("user",)))
    shards.put(1, Column("User"))
    assert [column.path for column in shards.sync().columns] == [("User",), ("User", "email")]


@pytest.mark.parametrize("text", [None, "", "edited", "[]", '{"through": 1}', '{"through":"","created":1e999}'])
def test_a_damaged_note_counts_as_none(text):
    assert Note.parse(text) == Note()
