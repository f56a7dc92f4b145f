"""What every reader of a Glue Data Catalog agrees on: its identity, its names, and which events are about it."""

import re
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator

from bridge.model import HiveNaming, Reference, Scope
from bridge.model.settings import Namespace, Settings, Texts, as_list, written_as
from bridge.model.shape import HIVE
from bridge.model.trino import TrinoCatalog
from bridge.sources.base import Context, Source
from bridge.sources.shared.aws import Aws, AwsSettings, Json, dig

DEFAULT_CATALOG = "awsdatacatalog"
S3_TABLES = "s3tablescatalog/"  # Followed by a table bucket's name, it is that bucket's catalog.
AUTOMATIC_DATABASE = "default"  # AWS creates it in any Region where someone opens Athena or Glue.
NOT_FOUND = "EntityNotFoundException"
TABLE_ACTIONS = ("glue:GetDatabase", "glue:GetDatabases", "glue:GetTable", "glue:GetTables")
GRANT_ACTIONS = ("lakeformation:GetDataLakePrincipal", "lakeformation:ListPermissions")  # Before a column is dropped.
ADMINISTRATORS_ACTION = "lakeformation:GetDataLakeSettings"  # Before a name that is denied is taken for gone.
# Glue reads S3 Tables with the caller's rights, unless Lake Formation governs the bucket.
_S3_TABLES_READS = (
    "GetTableBucket",
    "GetNamespace",
    "ListNamespaces",
    "GetTable",
    "ListTables",
    "GetTableMetadataLocation",
)
S3_TABLES_ACTIONS = tuple(f"s3tables:{name}" for name in _S3_TABLES_READS)
# What Athena, Spark, Iceberg's set-up guide for Glue and Trino on EMR call an account's own catalog.
_DEFAULT_CATALOG_NAMES = (DEFAULT_CATALOG, "spark_catalog", "glue_catalog", "hive")
_ARN = re.compile(r"arn:[^:]+:glue:([^:]+:[^:]+):(database|table)/(.+)", re.DOTALL)

Name = tuple[str, str | None]  # A database, and a table in it or None for all of it.


class TrinoSettings(Settings):
    """A catalog of a Trino cluster that shows these tables."""

    catalog: Annotated[str, written_as(r"[\w-]+", "the catalog's name in Trino, such as hive")]
    """The catalog's name in Trino."""
    instance: Namespace
    """The text after @ in the names of `trino_*` entities. Tagsync files their tags under `INSTANCE_trino`."""


_OneOrMore = BeforeValidator(as_list, json_schema_input_type=TrinoSettings | list[TrinoSettings])


class CatalogSettings(AwsSettings):
    """The settings of any source that reads a Glue Data Catalog."""

    namespace: Namespace
    """The text after @ in qualified names, as Ranger and the Hive hook know this catalog."""
    catalog_aliases: Texts = ()
    """Further names that SQL uses for this catalog, such as its name in Trino."""
    trino: Annotated[tuple[TrinoSettings, ...], _OneOrMore] = ()
    """Also write `trino_*` entities for these catalogs, so that Ranger's Trino service masks what its Hive one does."""

    @property
    def trino_catalogs(self) -> tuple[TrinoCatalog, ...]:
        return tuple(dict.fromkeys(TrinoCatalog(entry.catalog.lower(), entry.instance) for entry in self.trino))

    @property
    def own_catalog(self) -> str:
        """In lower case."""
        raise NotImplementedError

    @property
    def is_default_catalog(self) -> bool:
        return self.own_catalog == DEFAULT_CATALOG

    def table_bucket_arns(self, bucket: str) -> list[str]:
        return [self.arn("s3tables", f"bucket/{bucket}{inside}") for inside in ("", "/table/*")]

    def storage_namespace(self) -> str:
        return self.namespace


class CatalogSource(Source):
    """The base of the Glue and Athena sources, which write the same entities."""

    shape = HIVE
    engines = ("athena", "spark")

    def __init__(self, settings: CatalogSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = HiveNaming(settings.namespace, folds_case=True)
        self.trino_catalogs = settings.trino_catalogs
        self.aws = Aws(settings)
        self.catalog = settings.own_catalog
        self._suffix = "" if self.catalog == DEFAULT_CATALOG else f":{self.catalog}"
        own_names = (self.catalog,) if self._suffix else _DEFAULT_CATALOG_NAMES
        self._catalog_names = {*own_names, *(alias.lower() for alias in settings.catalog_aliases)}

    @property
    def place(self) -> str:
        return f"{self.aws.region}:{self.aws.account}"

    @property
    def catalog_id(self) -> str:
        """The CatalogId for calls to Glue and Lake Formation."""
        return catalog_id_of(self.reference())

    def identity(self) -> str:
        return f"glue:{self.place}{self._suffix}"

    def reference(self, *path: str) -> Reference:
        """A database (as a query's home) or a table of this catalog."""
        return Reference("glue", self.place, (self.catalog, *path))

    def owns(self, reference: Reference) -> bool:
        if reference.system != "glue":
            return False
        region, _, account = reference.place.partition(":")
        catalog = "/".join(reference.path[:-2]).lower() or DEFAULT_CATALOG
        return catalog in self._catalog_names and region == self.aws.region and account in ("", self.aws.account)

    def sql_home(self) -> Reference:
        return Reference("glue", self.place, ())

    def address(self, path: tuple[str, ...]) -> tuple[str, str] | None:
        return (path[-2].lower(), path[-1].lower()) if len(path) >= 2 else None

    def scopes_for(self, event: Json) -> Iterable[Scope]:
        """The scopes of the catalog's own events, which only the default catalog is known to send."""
        names = changed_names(event)
        return self.scopes(names) if names and not self._suffix and self.aws.sent(event) else []

    def scopes(self, names: Iterable[Name]) -> list[Scope]:
        """Exact scopes for those of the names that the config asks for."""
        return [Scope(self.name, *name, exact=True) for name in names if self.covers(*name)]


def changed_names(event: Json) -> list[Name]:
    """What a Glue Data Catalog event is about. AWS's guides disagree on which type carries which key: read all."""
    if event.get("source") != "aws.glue":
        return []
    changed = dig(event, "detail", "changedTables")
    tables = [dig(event, "detail", "tableName"), *(changed if isinstance(changed, list) else ())]
    if dig(event, "detail", "typeOfChange") in ("CreateDatabase", "DeleteDatabase"):
        tables = []
    return names_in(dig(event, "detail", "databaseName"), tables)


def names_in(database: Any, tables: Iterable[Any] = ()) -> list[Name]:
    """Folded names from the values of an event. Without a table, the whole database."""
    if not database or not isinstance(database, str):
        return []
    folded = dict.fromkeys(table.lower() for table in tables if table and isinstance(table, str))
    return [(database.lower(), table) for table in folded] or [(database.lower(), None)]


def table_reference(region: str, catalog_id: str, *path: str) -> Reference:
    """A table, or a database, in the catalog with this CatalogId."""
    account, _, catalog = catalog_id.partition(":")
    return Reference("glue", f"{region}:{account}", (catalog or DEFAULT_CATALOG, *path))


def child(holder: Reference, *names: str) -> Reference:
    return holder._replace(path=(*holder.path, *names))


def parent(table: Reference) -> Reference:
    return table._replace(path=table.path[:-1])


def region_of(reference: Reference) -> str:
    return reference.place.partition(":")[0]


def account_of(reference: Reference) -> str:
    return reference.place.partition(":")[2]


def catalog_id_of(reference: Reference) -> str:
    """For a reference whose path starts with its catalog."""
    account, catalog = account_of(reference), reference.path[0]
    return account if catalog == DEFAULT_CATALOG else f"{account}:{catalog}"


def from_arn(arn: Any) -> tuple[str, Reference] | None:
    """Whether the ARN is that of a "database" or a "table", and which; the path starts with the catalog."""
    match = _ARN.fullmatch(arn) if isinstance(arn, str) else None
    if not match:
        return None
    place, kind, name = match.groups()
    parts, own = name.lower().split("/"), 1 if kind == "database" else 2
    return kind, Reference("glue", place, ("/".join(parts[:-own]) or DEFAULT_CATALOG, *parts[-own:]))
