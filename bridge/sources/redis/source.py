"""A Redis server's databases, whose tables are families of keys. No value is ever read."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property, partial
from heapq import nsmallest
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit, urlunsplit

import redis

from bridge.common.text import counted
from bridge.model import Container, Gone, Level, Link, Naming, Reference, Shape, SourceError, Table, Unreadable
from bridge.model.settings import is_resolved
from bridge.sources.base import Context, Probe, Source
from bridge.sources.redis.families import Parts, fits, guess_families, split
from bridge.sources.redis.settings import BaseRedisSettings
from bridge.sources.shared.servers import is_among

DEFAULT_PORT = 6379
KEYS_PER_SCAN = 1000
TYPED_KEYS = 100  # Of each family.


class _Scan(NamedTuple):
    keys: set[Parts]
    families: dict[str, list[Parts]]
    complete: bool


class RedisSource(Source):
    shape = Shape(
        database=Level("redis_database", own={}),
        table=Level(
            "redis_key_family", Link("redis_database_families", "database", "families"), own={"valueType": "string"}
        ),
    )
    settings: BaseRedisSettings
    parallel_databases = 1

    def __init__(self, settings: BaseRedisSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = Naming(settings.namespace)
        self._only = self._url.path.strip("/") if is_resolved(settings.url) else ""

    @cached_property
    def _url(self) -> SplitResult:
        return urlsplit(self.settings.url.get_secret_value())

    @property
    def _host(self) -> str:
        return self._url.netloc.rpartition("@")[2].lower()

    def identity(self) -> str:
        return self.settings.identity(self.settings.catalog_id or f"redis:{self._host}")

    def covers(self, database: str, table: str | None = None) -> bool:
        return (not self._only or database == f"db{self._only}") and super().covers(database, table)

    def databases(self) -> list[str]:
        with self._connect("db0") as client:
            if isinstance(client, redis.RedisCluster):
                return ["db0"]
            return sorted(name for name in client.info("keyspace") if re.fullmatch(r"db\d+", name))

    def database(self, name: str) -> Container | Gone:
        return Container(name) if name in self.databases() else Gone(name)

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterable[Table | Unreadable]:
        with self._connect(database) as client:
            families = self._scan(client).families
            return [self._family(client, name, families[name]) for name in sorted(families) if wanted(name)]

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        try:
            with self._connect(database) as client:
                scan = self._scan(client)
                return [self._named(client, scan, name) for name in names]
        except SourceError as error:
            return [Unreadable(name, str(error)) for name in names]

    def _named(self, client: Any, scan: _Scan, name: str) -> Table | Gone | Unreadable:
        """A family lasts while any key fits it, even when it would no longer be guessed."""
        pattern = split(name, self.settings.separator)
        if keys := scan.families.get(name) or list(filter(partial(fits, pattern), scan.keys)):
            return self._family(client, name, keys)
        if scan.complete:
            return Gone(name)
        return Unreadable(name, f"None of the first {self.settings.max_keys:,} keys fits it. Raise `max_keys`.")

    def _scan(self, client: Any) -> _Scan:
        separator, limit = self.settings.separator, self.settings.max_keys
        found = list(islice(client.scan_iter(count=KEYS_PER_SCAN), limit + 1))
        keys = {split(key.decode(errors="surrogateescape"), separator) for key in found[:limit]}
        stated = [split(family, separator) for family in self.settings.families]
        groups: dict[Parts | None, list[Parts]] = defaultdict(list)
        for key in keys:
            groups[next((family for family in stated if fits(family, key)), None)].append(key)
        others = groups.pop(None, [])
        for family, members in guess_families(others if self.settings.guess else []).items():
            groups[family] += members
        families = {separator.join(family): members for family, members in groups.items() if family}
        return _Scan(keys, families, complete=len(found) <= limit)

    def _family(self, client: Any, name: str, keys: list[Parts]) -> Table | Unreadable:
        pipeline = client.pipeline(transaction=False)
        for key in nsmallest(TYPED_KEYS, keys):
            pipeline.type(self.settings.separator.join(key).encode(errors="surrogateescape"))
        try:
            with _translated():
                types = {kind.decode() for kind in pipeline.execute()} - {"none"}  # Expired since the scan.
        except SourceError as error:
            return Unreadable(name, str(error))
        return Table(name, attributes={"valueType": " | ".join(sorted(types)) or None}, all_columns=False)

    @contextmanager
    def _connect(self, database: str) -> Iterator[Any]:
        if not re.fullmatch(r"db\d+", database):
            raise SourceError(f"Redis databases are named db0, db1 and so on, not {database}.")
        url = urlunsplit(self._url._replace(path=f"/{database.removeprefix('db')}"))
        seconds = self.settings.timeout.total_seconds()
        options: dict[str, Any] = {"socket_timeout": seconds, "socket_connect_timeout": seconds}
        with _translated(), closing(_client(url, options)) as client:
            server: Any = client.info()
            if server.get("master_link_status") == "down":
                raise SourceError("This Redis replica has lost its primary, so keys may be missing from it.")
            if server.get("cluster_enabled"):
                with closing(redis.RedisCluster.from_url(url, **options)) as cluster:
                    yield cluster
            else:
                yield client

    def owns(self, reference: Reference) -> bool:
        return reference.system in ("redis", "rediss") and is_among(reference.place, [self._host], DEFAULT_PORT)

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        return (f"db{path[0].removeprefix('db')}", path[1]) if len(path) == 2 else None

    def probes(self) -> Iterable[Probe]:
        return [Probe("Scan keys", self._probe, "Allow +info +select +scan +type on all keys (~*).")]

    def _probe(self) -> str:
        databases = list(filter(self.covers, self.databases()))
        with self._connect(databases[0] if databases else "db0") as client:
            client.type(next(client.scan_iter(count=10), b"atlas-bridge"))
        return counted(len(databases), "database")


def _client(url: str, options: dict[str, Any]) -> redis.Redis:
    try:
        client = redis.Redis.from_url(url, **options)
        client.connection_pool.make_connection()  # Only this looks at the options' names. It opens nothing.
    except (TypeError, ValueError):
        raise SourceError("The Redis client does not accept one of the options after the ? in `url`.") from None
    return client


@contextmanager
def _translated() -> Iterator[None]:
    """The server's own words are left out, since they can quote a key."""
    try:
        yield
    except redis.AuthenticationError:
        raise SourceError("Redis does not accept the user name or password in `url`.") from None
    except redis.exceptions.NoPermissionError:
        raise SourceError("Redis denied access. Allow +info +select +scan +type on all keys (~*).") from None
    except (redis.ConnectionError, redis.TimeoutError) as error:
        raise SourceError(f"Redis cannot be reached: {str(error).rpartition('caused error: ')[2]}") from None
    except (redis.RedisError, redis.exceptions.RedisClusterException) as error:
        raise SourceError(f"Redis refused a command: {type(error).__name__}.") from None
