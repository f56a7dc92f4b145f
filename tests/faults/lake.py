"""A tiny catalog that changes at random. Names come from small pools, so that they return and collide."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

DATABASES = ("shop", "crm")
TABLES = ("t0", "t1", "t2")
COLUMNS = ("a", "b", "c", "d", "e")
TYPES = ("int", "string", "date")
TAGS = {"pii": ("email", "phone"), "tier": ("gold", "raw"), "term": ("customer", "order")}
SHARE = {"pii": 0.35, "tier": 0.15, "term": 0.1}  # Of the tables and columns that start with the tag.
WIDE = 75


@dataclass
class Field:
    id: int
    type: str
    tags: dict = field(default_factory=dict)
    is_key: bool = False


@dataclass
class Relation:
    id: int
    incarnation: int
    columns: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    description: str | None = None
    folder: int = 0
    last_column_id: int = 0
    version: int = 1

    def ordered(self):
        return sorted(self.columns.items(), key=lambda item: item[1].is_key)


class Lake:
    """`tables` is {(database, name): Relation}. A database exists while it has a table."""

    def __init__(self, random, *, renames_tables, wide):
        self._random = random
        self._numbers = count(1)
        self.is_wide = wide
        self.tables = {}
        self.story = []
        self.growth = 0  # Tables that every change adds.
        self._changes = [self.add_table, self._drop_table, self._rebuild, self._describe, self._retag, self._retag]
        self._changes += [self._add_column, self._drop_column, self._rename_column, self._toggle_key] * 2
        self._changes += [self.add_table, self._retype, self._swap_names, self._tag_table]
        self._changes += [self._rename_table] * renames_tables
        self.add_table()

    def change(self, most=3):
        """Returns the state afterwards."""
        for _ in range(self.growth):
            self.story.append(f"add_table {self.add_table()}")
        for _ in range(self._random.randint(1, most)):
            if not self.tables:
                self.add_table()
                continue
            place = self._random.choice(sorted(self.tables))
            change = self._random.choice(self._changes)
            self.tables[place].version += 1
            self.story.append(f"{change.__name__.strip('_')} {'.'.join(place)} {change(place) or ''}")
        return self.state()

    def untag(self):
        self.story.append("every tag goes")
        for table in self.tables.values():
            table.version += 1
            for holder in (table, *table.columns.values()):
                holder.tags = {}
        return self.state()

    def state(self):
        return deepcopy(self.tables)

    def _free_place(self):
        database = self._random.choices(DATABASES, (6, 1))[0]
        return next(((database, name) for name in TABLES if (database, name) not in self.tables), None)

    def _tags(self):
        return {key: self._random.choice(values) for key, values in TAGS.items() if self._random.random() < SHARE[key]}

    def _column(self, place):
        columns = self.tables[place].columns
        return self._random.choice([name for name in columns if name in COLUMNS])

    def _free_name(self, place):
        free = [name for name in COLUMNS if name not in self.tables[place].columns]
        return self._random.choice(free[:2]) if free else None

    def _can_spare(self, place, name):
        """Glue takes a table with nothing but partition keys as one whose columns are unknown."""
        columns = self.tables[place].columns
        return any(other != name and not columns[other].is_key for other in columns.keys() & set(COLUMNS))

    def _put_column(self, table, name):
        table.last_column_id += 1
        table.columns[name] = Field(table.last_column_id, self._random.choice(TYPES), self._tags())

    def add_table(self, _=None):
        if place := self._free_place():
            self.tables[place] = table = Relation(next(self._numbers), next(self._numbers))
            filler = [f"w{number}" for number in range(WIDE)] if self.is_wide and place == ("shop", "t0") else []
            for name in (*filler, *COLUMNS[: self._random.randint(2, 3)]):
                self._put_column(table, name)
        return place

    def _drop_table(self, place):
        del self.tables[place]

    def _rename_table(self, place):
        if target := self._free_place():
            self.tables[target] = self.tables.pop(place)
        return target

    def _rebuild(self, place):
        """Dropped and created again between two runs: ids start again, in another order."""
        table = self.tables[place]
        table.id, table.incarnation, table.last_column_id = next(self._numbers), next(self._numbers), len(table.columns)
        for number, column in enumerate(reversed(table.columns.values()), 1):
            column.id = number

    def _describe(self, place):
        self.tables[place].description = self._random.choice([None, "One", "Two"])
        self.tables[place].folder = self._random.randrange(3)

    def _tag_table(self, place):
        self.tables[place].tags = self._tags()
        return self.tables[place].tags

    def _retag(self, place):
        name, key = self._column(place), self._random.choice(sorted(TAGS))
        tags, value = self.tables[place].columns[name].tags, self._random.choice(TAGS[key])
        if tags.pop(key, None) != value:
            tags[key] = value
        return name, dict(tags)

    def _add_column(self, place):
        if name := self._free_name(place):
            self._put_column(self.tables[place], name)
        return name

    def _drop_column(self, place):
        columns, name = self.tables[place].columns, self._column(place)
        if self._can_spare(place, name):
            del columns[name]
        return name

    def _retype(self, place):
        name = self._column(place)
        self.tables[place].columns[name].type = self._random.choice(TYPES)
        return name

    def _toggle_key(self, place):
        name = self._column(place)
        self.tables[place].columns[name].is_key ^= self._can_spare(place, name)
        return name

    def _rename_column(self, place):
        old = self._column(place)
        return self._rename(place, {old: self._free_name(place) or old})

    def _swap_names(self, place):
        one, other = self._column(place), self._column(place)
        return self._rename(place, {one: other, other: one})

    def _rename(self, place, names):
        table = self.tables[place]
        table.columns = {names.get(name, name): column for name, column in table.columns.items()}
        return names
