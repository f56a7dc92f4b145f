"""What Sensitive Data Protection has found in tables and columns. This only lists profiles, and starts no scan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from bridge.model import Table, Tag
from bridge.sources.bigquery.normalise import Json, dig
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.names import table_name
from bridge.sources.shared.google.paging import pages
from bridge.sources.shared.google.profiles import profile_tags
from bridge.sources.shared.limiter import RateLimiter

_LOCATIONS = {"eu": "europe"}  # Where this service's name for a location is not BigQuery's.
_LOW = "SENSITIVITY_LOW"


class Profiles:
    """`parents` are the organisations and projects whose scan configurations made the profiles."""

    def __init__(self, connection: Connection, parents: Sequence[str]) -> None:
        self._connection = connection
        self._parents = parents
        self._limiter = RateLimiter(600, 60)

    def in_dataset(self, dataset: Json) -> Mapping[str, Sequence[Json]]:
        """The profiles of its tables, by the name that stands for each."""
        return self._tables(dataset, {})

    def of_table(self, dataset: Json, table_id: str) -> Sequence[Json]:
        return self._tables(dataset, {"table_id": table_id}).get(table_id, ())

    def applied(self, table: Table, profiles: Sequence[Json]) -> Table:
        """The table with the tags of its profiles, and of its columns' profiles."""
        if not profiles:
            return table
        by_column: defaultdict[str, set[Tag]] = defaultdict(set)
        names = {".".join(column.path).lower() for column in table.columns}
        for column in self._columns(profiles):
            name = column["column"].lower()
            by_column[name if name in names else name.partition(".")[0]].update(_column_tags(column))
        return table._replace(
            tags=(*table.tags, *sorted({tag for profile in profiles for tag in _table_tags(profile)})),
            columns=tuple(
                column._replace(tags=(*column.tags, *sorted(by_column[".".join(column.path).lower()])))
                for column in table.columns
            ),
            all_tags=table.all_tags and all(map(_is_complete, profiles)),
        )

    def _tables(self, dataset: Json, more: Mapping[str, str]) -> dict[str, list[Json]]:
        location, reference = dataset["location"].lower(), dataset["datasetReference"]
        conditions = {"project_id": reference["projectId"], "dataset_id": reference["datasetId"], **more}
        found: dict[str, list[Json]] = {}
        for parent in self._parents:
            place = f"{parent}/locations/{_LOCATIONS.get(location, location)}"
            for profile in self._list(place, "tableDataProfiles", conditions):
                found.setdefault(table_name(profile["tableId"]), []).append(profile)
        return found

    def _columns(self, profiles: Iterable[Json]) -> Iterator[Json]:
        """Of shards in which the same was found, the newest speaks for all."""
        in_order = sorted(profiles, key=lambda profile: profile["tableId"])
        distinct = {(_place(profile), _table_tags(profile)): profile for profile in in_order}
        for profile in distinct.values():
            if profile.get("predictedInfoTypes") or dig(profile, "sensitivityScore", "score") != _LOW:
                ids = (profile["datasetProjectId"], profile["datasetId"], profile["tableId"])
                conditions = dict(zip(("project_id", "dataset_id", "table_id"), ids, strict=True))
                yield from self._list(_place(profile), "columnDataProfiles", conditions)

    def _list(self, place: str, collection: str, conditions: Mapping[str, str]) -> Iterator[Json]:
        what = f"Sensitive Data Protection's {collection} in {place}"
        url = f"{self._connection.access.endpoint_of('dlp')}/v2/{place}/{collection}"
        # BigQuery allows no quote or backslash in these names.
        wanted = " AND ".join(f'{name} = "{value}"' for name, value in conditions.items())

        def read(token: str) -> Json:
            request = partial(self._connection.get_json, url, filter=wanted, pageToken=token or None)
            return self._connection.call(what, request, self._limiter)

        for page in pages(what, read, lambda page: page.get("nextPageToken")):
            yield from page.get(collection) or ()


def _place(profile: Json) -> str:
    return str(profile["name"]).partition("/tableDataProfiles/")[0]


def _is_complete(profile: Json) -> bool:
    return profile.get("state") != "RUNNING" and not dig(profile, "profileStatus", "status", "code")


def _table_tags(profile: Json) -> tuple[Tag, ...]:
    summaries = (*profile.get("predictedInfoTypes", ()), *profile.get("otherInfoTypes", ()))
    return profile_tags(
        dig(profile, "sensitivityScore", "score"),
        dig(profile, "dataRiskLevel", "score"),
        (dig(summary, "infoType", "name") for summary in summaries if not summary.get("excludedFromAnalysis")),
    )


def _column_tags(profile: Json) -> tuple[Tag, ...]:
    """Most columns are of low sensitivity and hold nothing known, which is not worth a classification."""
    info_type = dig(profile, "columnInfoType", "infoType", "name")
    sensitivity = dig(profile, "sensitivityScore", "score")
    return profile_tags(sensitivity, None, [info_type]) if info_type or sensitivity != _LOW else ()
