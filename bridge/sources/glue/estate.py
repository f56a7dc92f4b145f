"""Turns a `catalog` with globs into one source for each catalog that it matches."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NoReturn

from bridge.model import HiveNaming, Scope, SourceError
from bridge.model.shape import HIVE
from bridge.sources.base import Context, Probe, Source, SourceSettings
from bridge.sources.glue.calls import list_catalogs
from bridge.sources.glue.catalog import DEFAULT_CATALOG
from bridge.sources.glue.events import change_in
from bridge.sources.glue.settings import BaseGlueSettings
from bridge.sources.shared.aws import Aws, Json

logger = logging.getLogger(__name__)


def further_sources(settings: BaseGlueSettings, configured: Mapping[str, SourceSettings]) -> dict[str, SourceSettings]:
    """The catalog `a/b` is named `a.b`, since a slash would end the key in a scope. The default one is left out."""
    try:
        names = [name for name in list_catalogs(Aws(settings)) if settings.asks_for(name)]
        if not names and not settings.asks_for(DEFAULT_CATALOG):
            raise SourceError("No catalog that the role can see matches `catalog`.")
    except SourceError as error:
        logger.warning("The catalogs that match %s are left out. %s", ", ".join(settings.catalog), error)
        return {"*": UnlistedSettings(type="glue", estate=settings, cause=str(error))}
    login = settings.region, settings.stated_account
    named = {
        other.own_catalog
        for other in configured.values()
        if isinstance(other, BaseGlueSettings) and (other.region, other.stated_account) == login
    }
    return {name.replace("/", "."): _for_catalog(settings, name) for name in names if name not in named}


def _for_catalog(settings: BaseGlueSettings, name: str) -> BaseGlueSettings:
    namespace = settings.namespace + re.sub(r"[^\w-]", "_", f"_{name}")
    # The other names in the settings are those of the default catalog.
    changes = {"catalog": (name,), "namespace": namespace, "trino": (), "catalog_aliases": (), "aliases": ()}
    return settings.model_copy(update=changes)


class UnlistedSettings(SourceSettings):
    """Stands in for the catalogs that could not be listed."""

    estate: BaseGlueSettings
    cause: str

    def open(self, context: Context) -> list[Source]:
        return [Unlisted(self, context)]


class Unlisted(Source):
    """Whatever may concern those catalogs fails, so that no run or event counts as done without them."""

    settings: UnlistedSettings
    shape = HIVE

    def __init__(self, settings: UnlistedSettings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = HiveNaming(f"{settings.estate.namespace}_*", folds_case=True)

    def databases(self) -> NoReturn:
        raise SourceError(f"The further catalogs could not be listed. {self.settings.cause}")

    def database(self, name: str) -> NoReturn:
        self.databases()

    def tables(self, database: str, wanted: Callable[[str], bool]) -> NoReturn:
        self.databases()

    def tables_named(self, database: str, names: Collection[str]) -> NoReturn:
        self.databases()

    def scopes_for(self, event: Json) -> list[Scope]:
        change = change_in(event)
        if change and change.catalog != DEFAULT_CATALOG and self.settings.estate.asks_for(change.catalog or ""):
            self.databases()
        return []

    def probes(self) -> Iterator[Probe]:
        yield Probe("glue:GetCatalogs", self.databases, "Allow glue:GetCatalogs, or correct `catalog`.")
