"""The config of a CDAP source."""

from collections.abc import Sequence

from pydantic import Field

from bridge.sources.base import Context, Source
from bridge.sources.shared.rest import RestSettings
from bridge.sources.shared.servers import ServerSettings


class CdapSettings(RestSettings, ServerSettings):
    """`url` is the router's address, without `/v3`. `include` and `exclude` take CDAP's namespaces."""

    project: str | None = None
    """The Google Cloud project that `auto-detect` stands for in a plugin."""
    datasets: dict[str, str] = Field(default_factory=dict)
    """What a reference name stands for, as `source/database/table`, where the pipeline does not tell."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.cdap.source import CdapSource

        return [CdapSource(self, context)]
