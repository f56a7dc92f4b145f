"""The config of a MongoDB source."""

from datetime import timedelta

from pydantic import Field

from bridge.model.settings import Duration, Secret, Texts
from bridge.sources.shared.servers import ServerSettings


class BaseMongoSettings(ServerSettings):
    url: Secret
    """A connection string: `mongodb://...` or `mongodb+srv://...`."""
    sample: int = Field(default=200, ge=0, le=10_000)
    """How many documents of a collection to look at for field names. With 0, no document is ever read."""
    maps: Texts = ()
    """Objects whose keys are data, as `database/collection/dotted.path` with globs. Their keys are never shown."""
    records: Texts = ()
    """Objects whose keys are all field names, written like `maps`. `database/collection/` is the document itself."""
    timeout: Duration = timedelta(seconds=30)
    """How long to wait for the server, and for one sample."""
