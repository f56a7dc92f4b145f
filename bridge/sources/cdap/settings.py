"""The config of a CDAP source."""

from pydantic import Field

from bridge.sources.shared.rest import RestSettings
from bridge.sources.shared.servers import ServerSettings


class BaseCdapSettings(RestSettings, ServerSettings):
    project: str | None = None
    """The Google Cloud project that `auto-detect` stands for in a plugin."""
    datasets: dict[str, str] = Field(default_factory=dict)
    """The table that a reference name stands for, as `source/database/table`, if the pipeline does not say."""
