"""Profiles of Sensitive Data Protection, for the mock BigQuery to serve."""

import re
from collections.abc import Mapping

from bridge.sandbox.bigquery_server import Refusal
from bridge.sandbox.policy_tags import Json

_FIELDS = {"project_id": "datasetProjectId", "dataset_id": "datasetId", "table_id": "tableId"}


class DataProfiles:
    def __init__(self) -> None:
        self._profiles: list[Json] = []

    def add(self, place: str, table: str, info_types: Mapping[str, str | None]) -> Json:
        """Profile `project.dataset.table` under `PARENT/locations/LOCATION`. `info_types` are by column."""
        ids = dict(zip(_FIELDS.values(), table.split("."), strict=True))
        found = sorted(set(filter(None, info_types.values())))
        profile = self._add(place, "tableDataProfiles", ids, is_sensitive=bool(found))
        profile |= {"predictedInfoTypes": [{"infoType": {"name": name}} for name in found]} if found else {}
        for column, info_type in info_types.items():
            known = {"columnInfoType": {"infoType": {"name": info_type}}} if info_type else {}
            self._add(place, "columnDataProfiles", ids | {"column": column} | known, is_sensitive=bool(info_type))
        return profile

    def matching(self, place: str, collection: str, conditions: str) -> list[Json]:
        wanted = {_FIELDS[name]: value for name, value in re.findall(r'(\w+) = "([^"]*)"', conditions)}
        if collection == "columnDataProfiles" and len(wanted) < len(_FIELDS):
            raise Refusal(400, "badRequest", "The filter requires project_id, dataset_id and table_id.")
        here = (profile for profile in self._profiles if profile["name"].startswith(f"{place}/{collection}/"))
        return [profile for profile in here if wanted.items() <= profile.items()]

    def _add(self, place: str, collection: str, fields: Json, *, is_sensitive: bool) -> Json:
        level = "HIGH" if is_sensitive else "LOW"
        scores = {"sensitivityScore": {"score": f"SENSITIVITY_{level}"}, "dataRiskLevel": {"score": f"RISK_{level}"}}
        self._profiles.append(
            {"name": f"{place}/{collection}/{len(self._profiles)}", "state": "DONE", **scores, **fields}
        )
        return self._profiles[-1]
