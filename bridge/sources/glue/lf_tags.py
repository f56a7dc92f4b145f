"""Lake Formation tags as values: what a reply says of each level, and what is in effect after inheritance."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from bridge.model import Table, Tag
from bridge.sources.shared.aws import Json
from bridge.sources.shared.free_tags import free_tags

LF_TAG = "lf-tag"

Tags = tuple[Tag, ...]


class TableTags(NamedTuple):
    database: Tags = ()
    table: Tags = ()
    columns: tuple[tuple[str, Tags], ...] = ()  # Only what differs from the table's.

    @classmethod
    def from_reply(cls, reply: Json) -> "TableTags":
        """From GetResourceLFTags or a hit of SearchTablesByLFTags, with or without inherited tags in it."""
        on_table = reply.get("LFTagsOnTable") or []
        columns = []
        for column in reply.get("LFTagsOnColumns") or ():
            pairs = column.get("LFTags") or ()
            if pairs != on_table and (own := [pair for pair in pairs if pair not in on_table]):
                columns.append((column["Name"].lower(), tags_of(own)))
        return cls(tags_of(reply.get("LFTagOnDatabase")), tags_of(on_table), tuple(columns))

    def joined(self, other: "TableTags") -> "TableTags":
        """Both readings together: a search for one key may list only the columns that have that key."""
        columns = dict(self.columns)
        for name, tags in other.columns:
            columns[name] = overridden(columns.get(name, ()), tags)
        database, table = overridden(self.database, other.database), overridden(self.table, other.table)
        return TableTags(database, table, tuple(columns.items()))

    def applied_to(self, table: Table) -> Table:
        """The table with the effective tags on itself and on every column."""
        inherited = overridden(self.database, self.table)
        if not inherited and not self.columns:
            return table
        own = {name: overridden(inherited, tags) for name, tags in self.columns}
        columns = [
            column._replace(tags=_added(column.tags, own.get(column.name, inherited))) for column in table.columns
        ]
        from_database = tuple(tag for tag in inherited if tag in self.database)
        return table._replace(tags=_added(table.tags, inherited), columns=tuple(columns), inherited=from_database)


def _added(tags: Tags, more: Tags) -> Tags:
    return tuple(dict.fromkeys(tags + more)) if tags else more


def tags_of(pairs: Iterable[Json] | None) -> Tags:
    return free_tags({(pair["TagKey"], value) for pair in pairs or () for value in pair["TagValues"]}, LF_TAG)


@lru_cache(maxsize=4096)
def overridden(upper: Tags, lower: Tags) -> Tags:
    """A lower level inherits every key, and its own value for a key replaces the inherited one."""
    replaced = {tag.key for tag in lower}
    return tuple(sorted([*lower, *(tag for tag in upper if tag.key not in replaced)]))
