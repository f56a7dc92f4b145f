"""What the role is known to see, and so what it means when Lake Formation denies a name.

Lake Formation answers "denied" for a name that does not exist, unless the caller may create it.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from threading import Lock
from typing import Any

from bridge.model import NotGranted, Reference, UnreadableTarget
from bridge.sources.glue.calls import get_database, get_table, link_target, list_databases, table_names
from bridge.sources.glue.catalog import DEFAULT_CATALOG, S3_TABLES, account_of, child, parent
from bridge.sources.glue.normalise import LINK_TYPE
from bridge.sources.shared.aws import Aws, AwsError, Json

TO_SEE_EVERYTHING = (
    "Make the role a read-only administrator in Lake Formation, and allow lakeformation:GetDataLakeSettings; "
    "or, if it has DESCRIBE on every database and table, set `sees_everything: true`."
)


class Access:
    """One source's access, for one run."""

    def __init__(self, aws: Aws, *, is_declared: bool, may_ask: bool = True) -> None:
        self.aws = aws
        self._is_declared = is_declared
        self._may_ask = may_ask
        self._inferred: set[tuple[str, ...]] = set()  # The names that were denied, and taken for gone.

    @property
    def sees_everything(self) -> bool:
        return self._is_declared or self._is_administrator

    def is_ours(self, database: Reference, definition: Json) -> bool:
        """Whether the role's own account decides who sees this database: it is no link, share or other system's."""
        catalog = database.path[0]
        is_native = catalog == DEFAULT_CATALOG and not definition.get("FederatedDatabase")
        is_local = not definition.get("TargetDatabase") and (is_native or catalog.startswith(S3_TABLES))
        return is_local and account_of(database) == self.aws.caller_account

    def database(self, database: Reference) -> Json | None:
        """None if it is gone."""
        try:
            return get_database(self.aws, database)
        except AwsError as error:
            listed = (definition["Name"] for definition in list_databases(self.aws, parent(database)))
            self.take_for_gone(database, error, {}, lambda: set(listed))
            return None

    def take_for_gone(
        self, thing: Reference, error: AwsError, database: Json, listed: Callable[[], Collection[str]]
    ) -> None:
        """Raises unless the error means that this database or table is gone. `listed` gives a complete listing."""
        if not error.by_lake_formation:
            raise error
        stays = f"Lake Formation denies both dropped and hidden names, so this one stays in Atlas. {error.said}."
        if not self.is_ours(thing, database):
            raise NotGranted(f"{stays} Its owner decides who sees it. If it is gone, run `atlas-bridge forget` on it.")
        if not self.sees_everything:
            raise NotGranted(f"{stays} {TO_SEE_EVERYTHING}")
        if thing.path[-1].lower() in listed():
            raise error
        self._inferred.add(thing.path[1:])

    def confirm_gone(self, database: str, table: str | None, attributes: Mapping[str, Any]) -> None:
        """A link can vanish with the rights on its target, which no administrator here has for certain."""
        if attributes.get("tableType") == LINK_TYPE and self._inferred & {(database,), (database, table)}:
            raise UnreadableTarget(
                "This link is denied, as it would be if it were dropped or its target were hidden, so it stays. "
                "If it was dropped, run `atlas-bridge forget` on it with --delete."
            )

    @cached_property
    def _is_administrator(self) -> bool:
        """False also if the role may not ask."""
        if not self._may_ask:
            return False
        try:
            settings = self.aws.call("lakeformation", "GetDataLakeSettings").get("DataLakeSettings") or {}
        except AwsError as error:
            if error.denied:
                return False
            raise
        listed = (*settings.get("DataLakeAdmins", ()), *settings.get("ReadOnlyAdmins", ()))
        return _principal(self.aws.caller) in {_principal(entry["DataLakePrincipalIdentifier"]) for entry in listed}


class TableLookup:
    """Asks for tables of one database by name. One listing serves all that are denied, so make one for each batch."""

    def __init__(self, access: Access, home: Reference, database: Json) -> None:
        self._access = access
        self._database = database
        self.home = home
        self.target = link_target(database.get("TargetDatabase"), home)  # If the database is a resource link.
        self._lock = Lock()
        self._names: set[str] | None = None

    def get(self, name: str) -> Json | None:
        """None if it is gone."""
        if self.target:
            return self._through_link(self.target, name)
        try:
            return get_table(self._access.aws, child(self.home, name))
        except AwsError as error:
            self._access.take_for_gone(child(self.home, name), error, self._database, self._listed)
            return None

    def _through_link(self, target: Reference, name: str) -> Json | None:
        try:
            definition = get_table(self._access.aws, child(target, name))
            if definition is None and get_database(self._access.aws, target) is None:
                raise unreadable_target(target, "It does not exist.")
        except AwsError as error:
            if error.denied:
                raise unreadable_target(child(target, name), str(error)) from None
            raise
        return definition

    def _listed(self) -> set[str]:
        with self._lock:
            if self._names is None:
                self._names = table_names(self._access.aws, self.home)
            return self._names


def unreadable_target(target: Reference, cause: str) -> UnreadableTarget:
    return UnreadableTarget(f"Its target {target} cannot be read, so what Atlas has stays as it is. {cause}")


def _principal(arn: str) -> tuple[str, ...]:
    """Account, kind and name. STS names a role by one of its sessions, and without its path."""
    head, _, path = arn.partition("/")
    *_, account, kind = ["", *head.split(":")]
    if kind == "assumed-role":
        return account, "role", path.partition("/")[0]
    return account, kind, path.rpartition("/")[2]
