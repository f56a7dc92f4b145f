"""Tries Atlas: each address, the login, the version, the search index and the types that the config needs."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import timedelta

from bridge.atlas import typedefs
from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasDenied, AtlasLoginError
from bridge.atlas.types import TypeRegistry
from bridge.common.text import counted
from bridge.config import Config
from bridge.doctor.checks import ROLE_FIX, Check, role_fix, tried
from bridge.doctor.privileges import privileges
from bridge.model import BridgeError
from bridge.sources.base import Source
from bridge.state.types import LINEAGE_TYPES, RUN_TYPE, our_group
from bridge.trino.phase import needed_types

SECTION = "atlas"
OLDEST_VERSION = (2, 1)
PATIENCE = timedelta(seconds=30)
_NO_LOGIN = dict.fromkeys(("username", "password", "token", "knox_jwt")) | {"kerberos": False}


class Server:
    """`client` is set once the login has worked."""

    def __init__(self, config: Config, *, has_login: bool) -> None:
        self._has_login = has_login
        self._settings = config.atlas.model_copy(update={"retries": 0, "timeout": min(config.atlas.timeout, PATIENCE)})
        self._session: dict[str, object] = {}
        self._lacks_types = False
        self.client: AtlasClient | None = None
        self.types: TypeRegistry | None = None  # It only pretends to define.

    def checks(self, sources: Iterable[Source]) -> Iterator[Check]:
        nodes = {url: self._address(url) for url in self._settings.url}
        has_spares = len(nodes) > 1  # One node of several may be down, as long as another serves.
        for check in nodes.values():
            yield check._replace(status="warning") if check.status == "failed" and has_spares else check
        answering = [url for url, check in nodes.items() if check.status == "ok"]
        active = [url for url in answering if nodes[url].detail != "PASSIVE"]
        if not active and (answering or has_spares):
            yield Check(SECTION, "active node", "failed", "No node is active.", "List every node under atlas.url.")
        if active:
            yield transport(SECTION, active[0], verified=self._settings.verify_tls)
        if active and self._has_login:
            yield tried(SECTION, "login", lambda: self._log_in(active[0]), "Correct the login under `atlas`.")
        if self.client is None:
            yield Check(SECTION, "version, permissions, search and types", "skipped", "They need a login.")
        else:
            yield from self._once_logged_in(self.client, sources)

    def _once_logged_in(self, client: AtlasClient, sources: Iterable[Source]) -> Iterator[Check]:
        yield tried(SECTION, "version", lambda: _version(client), "Upgrade to Atlas 2.1 or later.")
        # Atlas puts the question to its authorizer without a type.
        fix = f"{ROLE_FIX} If its Ranger policy names only some entity types, a sync may work all the same."
        yield tried(SECTION, "may create and update entities", self._may_write, fix)
        yield tried(SECTION, "search index", lambda: _search(client), "Check that Atlas's Solr or Elasticsearch is up.")
        fix = "Load Atlas's standard models, and rename any type of yours that has the name of one of ours."
        yield tried(SECTION, "types", lambda: self._types(client, list(sources)), fix)
        yield tried(SECTION, "privileges", lambda: privileges(client, defines_types=self._lacks_types), role_fix)

    def _address(self, url: str) -> Check:
        def status() -> str | None:
            with closing(AtlasClient(self._settings.model_copy(update={"url": (url,), **_NO_LOGIN}))) as client:
                try:
                    state = str(client.get("admin/status")["Status"])
                except (AtlasLoginError, AtlasDenied):  # A gateway asks for a login even here.
                    return None
            if state not in ("ACTIVE", "PASSIVE"):
                raise BridgeError(f"Its state is {state[:40]}.")
            return state

        fix = "Open this address in a browser on this machine; check the port, http or https, and HTTPS_PROXY."
        check = tried(SECTION, f"address {url}", status, fix)
        if "TLS certificate" in (check.detail or ""):
            return check._replace(
                name=f"TLS of {url}", fix="Set atlas.ca_file, and use a name that is in the certificate."
            )
        return check

    def _log_in(self, url: str) -> str:
        client = AtlasClient(self._settings.model_copy(update={"url": (url,)}))
        self._session = client.get("admin/session")
        self.client = client
        return f"as {self._session.get('userName')}"

    def _may_write(self) -> None:
        denied = [verb for verb in ("create", "update") if self._session.get(f"atlas.entity.{verb}.allowed") is False]
        if denied:
            raise BridgeError(f"Atlas says that this user may not {' or '.join(denied)} entities.")

    def _types(self, client: AtlasClient, sources: list[Source]) -> str:
        types = TypeRegistry(client, pretend=True)
        types.reload()
        self.types = types
        shapes = [source.shape for source in sources if source.shape]
        levels = [level for shape in shapes for level in shape.levels]
        if absent := sorted({level.type for level in levels if level.own is None and not types.get(level.type)}):
            raise BridgeError(f"Atlas lacks the standard types {', '.join(absent)}.")
        wanted = [our_group(source.reader for source in sources if source.shape), RUN_TYPE]
        wanted += [definition for shape in shapes for definition in typedefs.for_shape(shape)]
        wanted += LINEAGE_TYPES if any(source.settings.lineage for source in sources) else ()
        wanted += needed_types(types) if any(source.trino_catalogs for source in sources) else ()
        if changes := types.ensure(wanted):
            self._lacks_types = True
            amount = counted(len(changes), "type")
            return f"A sync will define or extend {amount}, so this user needs type-create and type-update."
        return "All are defined."


def transport(section: str, url: str, *, verified: bool) -> Check:
    """How safely the login travels to the server of this section, which has answered."""
    if url.startswith("https:") and not verified:
        fix = f"Replace verify_tls with {section}.ca_file."
        return Check(section, "TLS", "warning", "Any certificate is accepted.", fix)
    if url.startswith("https:"):
        return Check(section, "TLS", "ok", "The certificate is trusted.")
    if re.match(r"http://(localhost|127\.0\.0\.1|\[::1\])(:|/|$)", url):
        return Check(section, "TLS", "ok", "It is not needed, since the server is on this machine.")
    return Check(section, "TLS", "warning", "The login travels unencrypted.", f"Use {section.title()}'s https address.")


def _version(client: AtlasClient) -> str:
    version = str(client.get("admin/version")["Version"])
    numbers = re.match(r"(\d+)\.(\d+)", version)
    if numbers and (int(numbers[1]), int(numbers[2])) < OLDEST_VERSION:
        raise BridgeError(f"Atlas {version} has no business metadata.")
    return version


def _search(client: AtlasClient) -> None:
    client.request("POST", "v2/search/basic", body={"typeName": "Infrastructure", "query": "atlas_bridge", "limit": 1})
