"""Turns the arguments of `impact` into proposed changes, and asks Atlas what depends on them."""

import sys
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bridge.cli.assets import connected, find_assets
from bridge.config import Config
from bridge.graph.migration import Consequence, Migration, Place, Proposal, consequences
from bridge.graph.model import Asset
from bridge.graph.names import NotFound, in_scope
from bridge.model import ConfigError, Scope
from bridge.sql.alterations import Step, steps_in
from bridge.sql.dialects import dialect_named
from bridge.sql.names import complete
from bridge.sql.records import Name, Unparsed
from bridge.sql.script import MAX_LENGTH

MOST_BYTES = 4 * MAX_LENGTH


class Assessment(NamedTuple):
    consequences: list[Consequence]
    link: str  # With a guid, the address of an entity's page in Atlas.
    unchecked: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def is_safe(self) -> bool:
        return not self.unchecked and not any(item.affected for item in self.consequences)


def assess(config: Config, names: Sequence[str], files: Sequence[Path]) -> Assessment:
    if files:
        return _of_migration(config, names, files)
    with connected(config) as (atlas, reader):
        assets = sorted(find_assets(config, reader, names), key=lambda asset: asset.qualified_name)
        return Assessment(list(consequences(reader, list(map(Proposal, assets)), {})), atlas.link(""))


def _of_migration(config: Config, names: Sequence[str], files: Sequence[Path]) -> Assessment:
    scope = Scope.parse(names[0])
    keys = config.source_keys(scope.source)
    if len(names) > 1 or len(keys) > 1 or scope.table:
        raise ConfigError("With --sql, give one SCOPE: a source, or source/database for names without a database.")
    sources = config.open_sources(keys)
    if not sources:
        raise ConfigError(f"With --sql, name one of its catalogs: {', '.join(config.keys_for(Scope(keys[0]))[1:])}.")
    dialect = sources[0].sql_dialect
    scripts = [_steps(file, dialect) for file in files]
    database = scope.database or ""
    default = tuple(filter(None, database.rsplit(".", 1) if dialect == "bigquery" else [database]))
    with connected(config) as (atlas, reader):

        @cache
        def find(place: Place) -> list[Asset]:
            try:
                return [reader[guid] for guid in in_scope(reader, sources, Scope(scope.source, *place))]
            except NotFound:
                return []

        migration = Migration(reader, find, partial(_place, dialect))
        for steps in scripts:
            migration.apply(steps, default)
        found = list(consequences(reader, migration.proposals, migration.queries))
    return Assessment(found, atlas.link(""), migration.unchecked, migration.absent)


def _steps(file: Path, dialect: str) -> list[Step]:
    try:
        with sys.stdin.buffer if str(file) == "-" else file.expanduser().open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise Unparsed(f"the SQL has more than the limit of {MAX_LENGTH:,} characters")
        text = content.decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return steps_in(text, dialect)
    except OSError as error:
        raise ConfigError(f"--sql {file}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise ConfigError(f"--sql {file}: is not text in UTF-8. Save it as UTF-8.") from None
    except Unparsed as error:
        raise ConfigError(f"--sql {file}: {error}.") from None


def _place(dialect: str, name: Name, default: Name) -> Place:
    """What a name leaves open matches any database. Only BigQuery's databases have two parts."""
    *outer, table = complete(name, default, dialect_named(dialect)) or name
    database = ".".join(["*", *outer][-2:]) if dialect == "bigquery" else ["*", *outer][-1]
    return database, table
