"""What a crawler reads and where it writes."""

from typing import NamedTuple

from bridge.model import Reference
from bridge.sources.glue.normalise import location
from bridge.sources.shared.aws import Json


class Crawler(NamedTuple):
    databases: tuple[str, ...]
    paths: tuple[Reference, ...]

    @classmethod
    def from_definition(cls, definition: Json) -> "Crawler":
        targets = definition.get("Targets") or {}
        paths = [target.get("Path") or "" for target in targets.get("S3Targets") or ()]
        for kind, key in (("DeltaTargets", "DeltaTables"), ("IcebergTargets", "Paths"), ("HudiTargets", "Paths")):
            paths += [path for target in targets.get(kind) or () for path in target.get(key) or ()]
        databases = [holder.get("DatabaseName") for holder in (definition, *(targets.get("CatalogTargets") or ()))]
        return cls(tuple(dict.fromkeys(filter(None, databases))), tuple(filter(None, map(storage_path, paths))))

    def origin_of(self, place: Reference) -> Reference:
        """The narrowest target that holds a table's location. A crawler of catalog tables reads the location itself."""
        holders = [path for path in self.paths if path == place._replace(path=place.path[: len(path.path)])]
        return max(holders, key=lambda path: len(path.path), default=place)


def storage_path(text: str) -> Reference | None:
    """Crawlers and jobs accept an S3 path without its scheme."""
    return Reference.from_uri(location(text if "://" in text else f"s3://{text}") or "") if text else None
