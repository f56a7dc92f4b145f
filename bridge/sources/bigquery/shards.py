"""One table for a family of date shards: it has each column and tag for as long as any shard does.

Reading every shard takes a call for each day, so that is done once. The family's attribute `shardsRead` then names,
for each column and tag, the newest settled shard that has it. Later runs read those, and whatever is new. If one of
them has changed or gone, all shards are read again.
"""

import hashlib
import json
import random
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from bridge.model import Column, Table, Tag

NOTE = "shardsRead"
UNSETTLED = 2  # The newest shards are often tagged a day late, so every run reads them.
SAMPLED = 8  # Of the other shards, each run reads so many, to find what was added to one without an event.

Reader = Callable[[Sequence[str]], Iterable[tuple[str, Table]]]  # In the order asked, without those just dropped.
_Fact = tuple[str, ...]


class Note(NamedTuple):
    """What has been read of the settled shards."""

    through: str = ""  # The newest one's id.
    created: int = 0  # When the last was created. An old day that is loaded again is newer than this.
    holders: Mapping[str, str] = {}  # By shard, a digest of its columns and tags.

    @classmethod
    def parse(cls, text: str | None) -> "Note":
        """One that someone has edited in Atlas counts as none, which only costs reading again."""
        try:
            values = json.loads(text or "")
            return cls(str(values["through"]), int(values["created"]), dict(values["holders"]))
        except (ValueError, TypeError, LookupError, OverflowError):
            return cls()

    @classmethod
    def assuming_read(cls, shards: Mapping[str, int]) -> "Note":
        """For a caller that writes nothing, and so can do with a sample."""
        return cls(max(shards, default=""), max(shards.values(), default=0))


def read_family(shards: Mapping[str, int], read: Reader, note: Note, named: Collection[str] = ()) -> Table | None:
    """`shards` has the creation time of each by its id, and `named` those that events were about."""
    newest_first = sorted(shards, reverse=True)
    settled = newest_first[UNSETTLED:]
    new = (shard for shard in settled if shard > note.through or shards[shard] > note.created)
    sample = random.Random(int(time.time() // 3600)).sample(settled, min(SAMPLED, len(settled)))
    due = {*newest_first[:UNSETTLED], *new, *note.holders, *sample, *named}
    family = _Family(settled, read([shard for shard in newest_first if shard in due]))
    is_in_doubt = family.table is None or not note.holders.items() <= family.digests.items()
    if is_in_doubt and not due.issuperset(shards):
        due = set(shards)
        family = _Family(settled, read(newest_first))
    if family.table is None:
        return None
    attributes: dict[str, object] = {"shardCount": len(shards) - len(due.intersection(shards)) + family.count}
    if settled:  # They keep the family's tags while a new shard waits for its own, so that one is no rebuild.
        family.table = family.table._replace(incarnation=None)
        created = max(shards[shard] for shard in settled)
        attributes[NOTE] = json.dumps(Note(settled[0], created, family.holders)._asdict(), separators=(",", ":"))
    return family.table._replace(attributes={**family.table.attributes, **attributes})


class _Family:
    """Unites shards that come newest first, holding one at a time."""

    def __init__(self, settled: Collection[str], shards: Iterable[tuple[str, Table]]) -> None:
        self.table: Table | None = None
        self.count = 0
        self.digests: dict[str, str] = {}  # Of the settled shards that were read.
        self.holders: dict[str, str] = {}  # Of those among them that have something which no newer one has.
        settled, held = set(settled), set[_Fact]()
        for shard, table in shards:
            self.table = _united(self.table, table) if self.table else table
            self.count += 1
            if shard in settled:
                facts = _facts(table)
                self.digests[shard] = hashlib.sha256(json.dumps(sorted(facts)).encode()).hexdigest()[:12]
                if not facts <= held:
                    self.holders[shard] = self.digests[shard]
                    held |= facts


def _facts(shard: Table) -> set[_Fact]:
    """All that a shard can add to its family."""
    facts: set[_Fact] = {("", *_identity(tag)) for tag in shard.tags}
    for column in shard.columns:
        name = _folded(column.path)
        facts.update([(name,)], ((name, *_identity(tag)) for tag in column.tags))
    return facts if shard.all_tags else facts | {("",)}


def _united(newer: Table, older: Table) -> Table:
    columns = {_folded(column.path): column for column in newer.columns}
    for column in older.columns:
        name = _folded(column.path)
        if same := columns.get(name):
            columns[name] = same._replace(tags=_both(same.tags, column.tags)) if column.tags else same
        else:
            columns[name] = _under(columns.get(_folded(column.parents)), column)
    return newer._replace(
        tags=_both(newer.tags, older.tags),
        columns=tuple(columns.values()),
        all_tags=newer.all_tags and older.all_tags,
        warnings=tuple(dict.fromkeys(newer.warnings + older.warnings)),
    )


def _under(record: Column | None, field: Column) -> Column:
    """A newer shard may spell the record's name in another case."""
    return field._replace(parents=record.path) if record else field


def _folded(path: Sequence[str]) -> str:
    return ".".join(path).lower()


def _identity(tag: Tag) -> _Fact:
    """A label may have another value each day, so the newest stands. Of other tags, every value does."""
    return (tag.kind, tag.key) if tag.kind == "label" else (tag.kind, tag.key, tag.value)


def _both(newer: tuple[Tag, ...], older: tuple[Tag, ...]) -> tuple[Tag, ...]:
    known = set(map(_identity, newer))
    return (*newer, *(tag for tag in older if _identity(tag) not in known))
