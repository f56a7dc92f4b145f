"""Tries Ranger: the login, the services that the sources need, and whether it holds what Atlas shows."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from bridge.config.lenient import Lenient
from bridge.doctor.checks import Check, role_fix
from bridge.doctor.server import Server, transport
from bridge.graph.checks_ranger import Survey, Surveyor
from bridge.graph.model import Asset
from bridge.graph.names import NotFound, in_scope
from bridge.graph.reader import GraphReader
from bridge.model import BridgeError, Scope
from bridge.ranger.client import RangerClient, RangerError
from bridge.ranger.records import Cause
from bridge.sources.base import Source

SECTION = "ranger"
MOST_NAMED = 50
_READ = "read services and tags"
_COMPARED = "holds what Atlas shows"
_FIXES = {
    Cause.SERVICE: "In Ranger, set up an enabled service of this name and type, and select its tag service.",
    Cause.NAME: "Rename it at the source, or protect it with a resource-based policy.",
    Cause.TYPE: "Add a mapper for this type to tagsync, or protect it with a resource-based policy.",
    Cause.TWIN: "Run `atlas-bridge sync`.",
    Cause.TAGSYNC: "Try again in a minute. If it stays, read tagsync's log, and run its Atlas REST source once.",
}


def ranger_checks(loaded: Lenient, server: Server, sources: Sequence[Source]) -> Iterator[Check]:
    settings = loaded.config.ranger
    if settings is None:
        return
    if loaded.lacks(SECTION):
        yield Check(SECTION, _READ, "skipped", "Its login cannot be read.")
        return
    with closing(RangerClient(settings)) as ranger:
        try:
            ranger.service_names()
            yield transport(SECTION, settings.url, verified=settings.verify_tls)
            yield Check(SECTION, "login", "ok", f"as {settings.username}")
            if server.client and server.types:
                yield from _compared(_survey(GraphReader(server.client, server.types), ranger, sources))
            else:
                yield Check(SECTION, _COMPARED, "skipped", "It needs a login to Atlas.")
        except RangerError as error:
            yield Check(SECTION, _READ, "failed", str(error), "See the check `ranger` in docs/check.md.")
        except BridgeError as error:
            yield Check(SECTION, "read classifications from Atlas", "failed", str(error), role_fix(error))


def _survey(reader: GraphReader, ranger: RangerClient, sources: Sequence[Source]) -> Survey:
    scope = Scope("*")
    assets: list[Asset] = []
    with suppress(NotFound):  # Before the first sync there are still the services to try.
        assets = [reader[guid] for guid in in_scope(reader, sources, scope)]
    return Surveyor(reader, sources, [scope], assets).survey(ranger)


def _compared(survey: Survey) -> Iterator[Check]:
    for name, why in survey.services.items():
        yield Check(SECTION, f"service {name}", "failed" if why else "ok", why, why and _FIXES[Cause.SERVICE])
    for source, detail in survey.unmapped.items():
        yield Check(SECTION, source, "warning", detail, "Protect its data by other means than Ranger's tags.")
    gaps = sorted(survey.gaps, key=lambda gap: (gap.subject.entity.qualified_name, gap.subject.service))
    for gap in gaps[:MOST_NAMED]:
        detail = f"{gap.difference}: {gap.reason}"
        yield Check(SECTION, gap.subject.entity.qualified_name, "failed", detail, _FIXES[gap.cause])
    if len(gaps) > MOST_NAMED:
        fix = "List them all with `atlas-bridge check --only ranger --json`."
        yield Check(SECTION, _COMPARED, "failed", f"It differs in {len(gaps) - MOST_NAMED:,} more places.", fix)
    if not gaps:
        compared = len({subject.entity.guid for subject in survey.subjects})
        detail = (
            f"Classified entities compared: {compared:,}." if compared else "Nothing that it maps is classified yet."
        )
        yield Check(SECTION, _COMPARED, "ok" if compared else "skipped", detail)
