"""The newest schema of a subject, from a Confluent-compatible registry or from Glue's."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

from bridge.model import SourceError
from bridge.model.records import NOTHING
from bridge.sources.kafka.settings import BaseKafkaSettings, GlueRegistrySettings
from bridge.sources.shared.aws import Aws, AwsError
from bridge.sources.shared.rest import Absent, RestApi

MAX_REFERENCES = 500
_NO_SUCH_SUBJECT = (40401, 40402)


class Schema(NamedTuple):
    subject: str
    version: int
    format: str
    text: str
    references: Mapping[str, str] = NOTHING
    tags: Mapping[str, Collection[str]] = NOTHING  # By the pattern of the fields' names.


class Registry(Protocol):
    def check(self) -> None:
        """Raise SourceError unless the registry answers."""

    def latest(self, subject: str, *other_names: str) -> Schema | None:
        """None only if the registry says that there is no such subject. `other_names` are Glue's habit."""


def open_registry(settings: BaseKafkaSettings, folder: Path) -> Registry | None:
    if settings.registry:
        return ConfluentRegistry(RestApi("The schema registry", settings.registry, folder))
    return GlueRegistry(settings.glue_registry) if settings.glue_registry else None


class ConfluentRegistry:
    """Asks by name, because the list of subjects silently leaves out those that are denied."""

    def __init__(self, api: RestApi) -> None:
        self._api = api
        self._referenced: dict[str, Any] = {}

    def check(self) -> None:
        self._api.get("/subjects")

    def latest(self, subject: str, *other_names: str) -> Schema | None:
        path = _path(subject, "latest")
        match self._api.find(path):
            case Absent({"error_code": code}) if code in _NO_SUCH_SUBJECT:
                return None
            case Absent():
                raise self._api.refusal(path, 404)
            case {"schema": str(text), "version": int(version)} as found:
                tags = (found.get("metadata") or {}).get("tags") or NOTHING
                return Schema(subject, version, found.get("schemaType") or "AVRO", text, self._references(found), tags)
        raise SourceError(f"The schema registry's answer for {subject} holds no schema. Check its `url`.")

    def _references(self, schema: Any) -> dict[str, str]:
        texts: dict[str, str] = {}
        pending = list(schema.get("references") or ())
        for reference in pending:
            if reference["name"] in texts:
                continue
            if len(texts) == MAX_REFERENCES:
                raise SourceError(f"The schema has more than the limit of {MAX_REFERENCES} references.")
            path = _path(reference["subject"], reference["version"])
            if path not in self._referenced:
                self._referenced[path] = self._api.get(path, {"deleted": "true"})
            texts[reference["name"]] = self._referenced[path]["schema"]
            pending += self._referenced[path].get("references") or ()
        return texts


def _path(subject: str, version: object) -> str:
    return f"/subjects/{quote(subject, safe='')}/versions/{quote(str(version), safe='')}"


class GlueRegistry:
    def __init__(self, settings: GlueRegistrySettings) -> None:
        self._aws = Aws(settings.aws)
        self._registry = {"RegistryName": settings.name}
        self._exists = False

    def check(self) -> None:
        self._aws.call("glue", "GetRegistry", RegistryId=self._registry)
        self._exists = True

    def latest(self, subject: str, *other_names: str) -> Schema | None:
        if not self._exists:  # A missing registry gives the same error as a missing schema.
            self.check()
        return next(filter(None, map(self._named, (subject, *other_names))), None)

    def _named(self, name: str) -> Schema | None:
        schema_id = {**self._registry, "SchemaName": name}
        try:
            found = self._version(schema_id, LatestVersion=True)
        except AwsError as error:
            if error.code == "EntityNotFoundException":
                return None
            raise
        if found["Status"] != "AVAILABLE":
            # A version that failed its compatibility check still counts as the latest.
            pages = self._aws.pages("glue", "ListSchemaVersions", SchemaId=schema_id)
            usable = [item for page in pages for item in page["Schemas"] if item["Status"] == "AVAILABLE"]
            if not usable:
                raise SourceError(f"The Glue schema {name} has no available version.")
            found = self._version(schema_id, VersionNumber=max(item["VersionNumber"] for item in usable))
        return Schema(name, found["VersionNumber"], found["DataFormat"], found["SchemaDefinition"])

    def _version(self, schema_id: Mapping[str, str], **number: int) -> dict[str, Any]:
        return self._aws.call("glue", "GetSchemaVersion", SchemaId=schema_id, SchemaVersionNumber=number)
