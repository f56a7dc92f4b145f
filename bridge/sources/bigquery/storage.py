"""From the URIs in external tables and jobs to the storage paths that lineage shows."""

from collections.abc import Iterable

from bridge.model import Reference
from bridge.model.paths import outline

_SCHEMES = ("gs://", "s3://")  # Drive, Bigtable and Azure have no entities here.


def without_query(uri: str) -> str:
    """The query of a sharing link or a signed URL is a key. BigQuery's only wildcard is the asterisk."""
    return uri.partition("?")[0]


def storage_paths(uris: Iterable[str]) -> tuple[Reference, ...]:
    """Without wildcards, dates and part files, so that a daily load stays one process."""
    places = filter(None, (Reference.from_uri(without_query(uri)) for uri in uris if uri.startswith(_SCHEMES)))
    return tuple(sorted({place._replace(path=outline(place.path)) for place in places}))
