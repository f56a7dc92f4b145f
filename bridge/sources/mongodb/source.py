"""A MongoDB deployment's databases and collections."""

import logging
import threading
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

from bson.errors import BSONError
from pymongo import MongoClient, errors

from bridge.common.text import counted
from bridge.model import (
    Column,
    Container,
    Flow,
    Gone,
    Level,
    Link,
    Naming,
    Reference,
    Shape,
    SourceError,
    Table,
    Unreadable,
)
from bridge.model.scope import matches
from bridge.sources.base import Context, Probe, Source
from bridge.sources.mongodb.definitions import collections_read, is_closed, validator_columns, validator_schema
from bridge.sources.mongodb.sampling import FEWEST_FOR_A_RARE_WORD, Outline, Path, outline, sampled_columns
from bridge.sources.mongodb.settings import BaseMongoSettings
from bridge.sources.shared.servers import is_among

DEFAULT_PORT = 27017
_SYSTEM_DATABASES = ("admin", "config", "local")
_UNAUTHORIZED = 13
_DOCUMENTS_PER_BATCH = 50
_TOO_FEW = "It has too few documents to tell every field name from data. If no key is data, list {} under `records`."

Json = Mapping[str, Any]


class MongoSource(Source):
    shape = Shape(
        database=Level("mongodb_database", own={}),
        table=Level(
            "mongodb_collection",
            Link("mongodb_database_collections", "database", "collections"),
            own={"collectionType": "string"},
        ),
        column=Level("mongodb_field", Link("mongodb_collection_fields", "collection", "fields"), own={}, position=None),
    )
    settings: BaseMongoSettings
    parallel_databases = 4

    def __init__(self, settings: BaseMongoSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        self._milliseconds = int(settings.timeout.total_seconds() * 1000)

    @cached_property
    def _hosts(self) -> list[str]:
        """The driver's parser is not used, since it asks DNS about a mongodb+srv:// address."""
        authority = self.settings.url.get_secret_value().partition("?")[0].rpartition("@")[2].rpartition("://")[2]
        return sorted(authority.partition("/")[0].lower().split(","))

    @cached_property
    def _client(self) -> MongoClient[dict[str, Any]]:
        logging.getLogger("pymongo.command").setLevel(logging.INFO)  # At DEBUG it prints the documents of a reply.
        try:
            client: MongoClient[dict[str, Any]] = MongoClient(
                self.settings.url.get_secret_value(),
                appname="atlas-bridge",
                timeoutMS=self._milliseconds,
                datetime_conversion="DATETIME_AUTO",
                unicode_decode_error_handler="replace",
            )
        except (ValueError, errors.InvalidURI):
            # The driver's message can quote a piece of the password.
            raise SourceError(
                "`url` is not a MongoDB connection string. Percent-encode the user and password."
            ) from None
        # A collection can strike anywhere, even inside the driver, and closing waits for a server that is gone.
        weakref.finalize(self, threading.Thread(target=client.close, daemon=True).start).atexit = False
        return client

    def identity(self) -> str:
        with _translated("the connection"):
            _ = self._client  # In a malformed URL, a piece of the password would pass for the host.
        return self.settings.identity(self.settings.catalog_id or f"mongodb:{','.join(self._hosts)}")

    def covers(self, database: str, table: str | None = None) -> bool:
        is_system = database in _SYSTEM_DATABASES or (table or "").startswith(("system.", "enxcol_."))
        return not is_system and super().covers(database, table)

    def databases(self) -> list[str]:
        with _translated("listDatabases"):
            return sorted(self._client.list_database_names())

    def database(self, name: str) -> Container | Gone:
        # A database exists as long as it has a collection.
        return Container(name) if self._collections(name) else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table | Unreadable]:
        return (self._read(database, found) for name, found in self._collections(database).items() if wanted(name))

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        try:
            found = self._collections(database)
        except SourceError as error:
            return [Unreadable(name, str(error)) for name in names]
        return (self._read(database, found[name]) if name in found else Gone(name) for name in names)

    def _collections(self, database: str) -> dict[str, Json]:
        """All of them or an error: `authorizedCollections` would hide those that are denied."""
        with _translated("listCollections"):
            return {found["name"]: found for found in self._client[database].list_collections()}

    def _read(self, database: str, collection: Json) -> Table | Unreadable:
        name, options = collection["name"], collection.get("options", {})
        schema = validator_schema(options)
        closed = is_closed(schema)
        try:
            stated = validator_columns(schema)
            documents = [] if closed else self._sample(database, collection)
        except SourceError as error:
            return Unreadable(name, str(error))
        sampled = sampled_columns(documents, partial(self._is_map, f"{database}/{name}"))
        columns: dict[Path, Column] = {column.path: column for column in (*sampled, *stated)}
        is_view = collection["type"] == "view"
        withheld = any((key,) not in columns for document in documents for key in document.keys)
        too_few = withheld and len(documents) < FEWEST_FOR_A_RARE_WORD
        return Table(
            name,
            tuple(columns[path] for path in sorted(columns)),
            kind="view" if is_view else "table",
            description=schema.get("description"),
            attributes={"collectionType": collection["type"]},
            all_columns=closed,
            flows=(self._view_flow(database, name, options),) if is_view else (),
            warnings=(_TOO_FEW.format(f"{database}/{name}/"),) if too_few else (),
        )

    def _sample(self, database: str, collection: Json) -> list[Outline]:
        """The oldest and the newest documents, by the _id index: cheap, and the same until the data changes."""
        size = self.settings.sample
        find = partial(self._client[database][collection["name"]].find, batch_size=_DOCUMENTS_PER_BATCH)
        with _translated("find"):
            if not size:
                return []
            if collection["type"] != "collection":  # Sorting a view or a time series would read all of it.
                return [outline(document) for document in find(limit=size)]
            ends = ((1, size // 2), (-1, size - size // 2))
            found = (document for way, count in ends if count for document in find(sort=[("_id", way)], limit=count))
            return list({repr(document.get("_id")): outline(document) for document in found}.values())

    def _is_map(self, collection: str, path: Path) -> bool | None:
        name = f"{collection}/{'.'.join(path)}"
        for patterns, answer in ((self.settings.maps, True), (self.settings.records, False)):
            if any(matches(pattern, name) for pattern in patterns):
                return answer
        return None

    def _view_flow(self, database: str, view: str, options: Json) -> Flow:
        def reference(name: str) -> Reference:
            return self.settings.reference("mongodb", database, name)

        inputs = sorted({options["viewOn"], *collections_read(options.get("pipeline"))})
        key = f"view:{self.naming.qualified_name(database, view)}"
        return Flow(key, f"{database}.{view}", "CREATE_VIEW", tuple(map(reference, inputs)), (reference(view),))

    def owns(self, reference: Reference) -> bool:
        if reference.system not in ("mongodb", "mongodb+srv"):
            return False
        return reference.place == self.naming.suffix or is_among(reference.place, self._hosts, DEFAULT_PORT)

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        # A collection's name may hold dots, and a database's may not.
        database, _, collection = ".".join(path).partition(".")
        return (database, collection) if collection else None

    def probes(self) -> Iterable[Probe]:
        return [Probe("Read collections", self._probe, "Grant the role `read` on each database.")]

    def _probe(self) -> str:
        databases = list(filter(self.covers, self.databases()))
        for database in databases:
            first = next(iter(self.tables(database, partial(self.covers, database))), None)
            if isinstance(first, Unreadable):
                raise SourceError(f"{database}/{first.name}: {first.cause}")
        return counted(len(databases), "database")


@contextmanager
def _translated(action: str) -> Iterator[None]:
    """The server's own words are left out, since they can quote a document."""
    try:
        yield
    except errors.OperationFailure as error:
        if error.code == _UNAUTHORIZED:
            raise SourceError(f"MongoDB denied {action}. Grant that action, or the role `read`.") from None
        raise SourceError(f"MongoDB refused {action}: {(error.details or {}).get('codeName', error.code)}.") from None
    except (errors.ConnectionFailure, errors.ConfigurationError) as error:
        raise SourceError(f"MongoDB cannot be reached: {str(error).partition(' (configured')[0]}") from None
    except (errors.PyMongoError, BSONError) as error:
        raise SourceError(f"MongoDB's {action} failed: {type(error).__name__}.") from None
