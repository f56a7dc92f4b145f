"""The settings of a source of the type `dataplex`."""

from bridge.sources.shared.google.locations import Locations
from bridge.sources.shared.google.settings import GoogleSettings


class BaseDataplexSettings(GoogleSettings):
    locations: Locations = ()
    """The locations to read, such as `us` or `global`. By default all, which costs 40 or more calls a project."""
    terms: bool = True
    """Read glossaries and the terms attached to entries. Each of `projects` is searched for glossaries."""
