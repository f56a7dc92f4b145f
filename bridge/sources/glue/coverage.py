"""For `doctor` and `init`: what an account has in Glue that no source of the config reads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial

from bridge.common.text import counted, first_few
from bridge.model import Reference, SourceError
from bridge.sources.base import Probe, Source
from bridge.sources.glue.calls import link_target, list_catalogs, list_with_shared
from bridge.sources.glue.catalog import DEFAULT_CATALOG, CatalogSource, account_of, table_reference


class Coverage:
    def __init__(self, source: CatalogSource, sources: Sequence[Source]) -> None:
        self._source = source
        self._aws = source.aws
        self._sources = sources

    def probes(self) -> Iterator[Probe]:
        """One source speaks for its account and Region."""
        peers = (
            other for identity, other in self._readers if type(other) is type(self._source) and self._here(identity)
        )
        if next(peers, None) is not self._source or self._aws.reads_other_account:
            return
        fix = 'Set `catalog: "*"`, or name those that you want. Listing them needs glue:GetCatalogs.'
        yield Probe("other catalogs", partial(_told, "catalog", self._catalogs), fix)
        fix = "Add a Glue source with the owner's id as `account`, and a namespace of its own."
        yield Probe("shared databases", partial(_told, "shared database", self._shared), fix)
        fix = (
            "Set `catalog_lineage: true` on an Athena source, as docs/sources/athena.md says. "
            "AWS bills for the table that it needs, and for the queries."
        )
        if self._source.settings.lineage:
            yield Probe("script jobs", partial(_told, "script job", self._script_jobs), fix)

    @cached_property
    def _readers(self) -> list[tuple[str, Source]]:
        """With their identities. A source that cannot sign in has told so already."""
        found: list[tuple[str, Source]] = []
        for source in self._sources:
            with suppress(SourceError):
                found += [(source.identity(), source)] if isinstance(source, CatalogSource) and source.shape else []
        return found

    def _here(self, identity: str) -> bool:
        return identity.startswith(f"glue:{self._source.place}")

    def _catalogs(self) -> Iterable[str]:
        read = {identity for identity, _ in self._readers}
        own = f"glue:{self._source.place}"
        identities = {DEFAULT_CATALOG: own} | {name: f"{own}:{name}" for name in list_catalogs(self._aws)}
        return [name for name, identity in identities.items() if identity not in read]

    def _shared(self) -> Iterable[str]:
        home = table_reference(self._aws.region, self._aws.account)
        listed = list(list_with_shared(self._aws))
        linked = {link_target(definition.get("TargetDatabase"), home) for definition in listed}
        for definition in listed:
            database = table_reference(self._aws.region, definition.get("CatalogId") or "", definition["Name"])
            if (
                account_of(database) not in ("", self._aws.account)
                and database not in linked
                and not self._read(database)
            ):
                yield f"{definition['Name']} of {account_of(database)}"

    def _read(self, database: Reference) -> bool:
        readers = (source for identity, source in self._readers if identity == f"glue:{database.place}")
        return any(source.covers(database.path[-1]) for source in readers)

    def _script_jobs(self) -> Iterable[str]:
        settings = (source.settings for source in self._sources)
        if any(each.type == "openlineage" or getattr(each, "catalog_lineage", False) for each in settings):
            return ()
        jobs = (job for page in self._aws.pages("glue", "GetJobs", MaxResults=100) for job in page.get("Jobs") or ())
        return [job["Name"] for job in jobs if not job.get("CodeGenConfigurationNodes")]


def _told(noun: str, find: Callable[[], Iterable[str]]) -> str | None:
    try:
        names = sorted(find())
    except SourceError as error:
        return f"Could not look for any. {error}"
    return f"No source reads {counted(len(names), noun)}: {first_few(names)}." if names else None
