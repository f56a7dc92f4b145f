"""Assets, lineage and a glossary that people declare in YAML."""

from collections.abc import Sequence
from pathlib import Path

from bridge.sources.base import Context, Source
from bridge.sources.file.source import FileSource
from bridge.sources.shared.servers import ServerSettings


class FileSettings(ServerSettings):
    path: Path
    """The YAML file. A relative path starts at the config's folder."""

    def open(self, context: Context) -> Sequence[Source]:
        return [FileSource(self, context, self.path)]
