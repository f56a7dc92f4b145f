"""For `doctor`: whether dropped tables will be deleted, and whether links lead anywhere."""

from collections.abc import Callable, Iterator
from functools import cached_property

from bridge.common.text import first_few
from bridge.model import Reference
from bridge.sources.base import Probe
from bridge.sources.glue import calls
from bridge.sources.glue.access import TO_SEE_EVERYTHING, Access
from bridge.sources.glue.catalog import NOT_FOUND, child
from bridge.sources.shared.aws import AwsError, Json

ABSENT = "atlas_bridge_probe"  # A name that nothing has.
MOST_DATABASES_TRIED = 50
_DELETE_FIX = (
    f"{TO_SEE_EVERYTHING} That does not reach a shared or federated database: there, use `atlas-bridge forget`."
)
_LINK_FIX = (
    "Allow the role glue:GetDatabase, GetTable and GetTables on each target (in Terraform, `link_target_arns`), "
    "and grant it DESCRIBE on the target in Lake Formation. Or exclude the link."
)


class AccessProbes:
    def __init__(self, access: Access, catalog: Reference, covers: Callable[[str], bool]) -> None:
        self._access = access
        self._aws = access.aws
        self._catalog = catalog
        self._covers = covers

    def all(self) -> Iterator[Probe]:
        yield Probe("deletes", self._deletes, _DELETE_FIX)
        yield Probe("linked databases", self._links, _LINK_FIX)

    @cached_property
    def _databases(self) -> dict[str, Json]:
        listed = calls.list_databases(self._aws, self._catalog)
        return {definition["Name"]: definition for definition in listed if self._covers(definition["Name"])}

    def _deletes(self) -> str:
        plain = [name for name, definition in self._databases.items() if not definition.get("TargetDatabase")]
        denied = [name for name in plain[:MOST_DATABASES_TRIED] if self._denies_absent(child(self._catalog, name))]
        if not plain:
            return "Not tried, since no database is visible."
        if not denied:
            return 'Glue answers "not found" for a table that does not exist.'
        answer = 'Lake Formation answers "denied" for a table that does not exist'
        if shared := [name for name in denied if not self._access.is_ours(self._catalog, self._databases[name])]:
            return (
                f"No dropped table will be deleted from {first_few(shared)}: {answer}, and others decide what is seen."
            )
        if self._access.sees_everything:
            return f"{answer}. The role is known to see everything, so that counts as gone."
        return (
            f"No dropped table will be deleted from {first_few(denied)}: {answer}, and the role may not see everything."
        )

    def _denies_absent(self, database: Reference) -> bool:
        try:
            calls.get_table(self._aws, child(database, ABSENT))
        except AwsError as error:
            if not error.by_lake_formation:
                raise
            return True
        return False

    def _links(self) -> str | None:
        broken = []
        for name, definition in self._databases.items():
            if target := calls.link_target(definition.get("TargetDatabase"), self._catalog):
                try:
                    next(calls.list_tables(self._aws, target))
                except AwsError as error:
                    if not error.denied and error.code != NOT_FOUND:
                        raise
                    broken.append(f"{name} ({target})")
        return f"Could not read the target of {first_few(broken)}." if broken else None
