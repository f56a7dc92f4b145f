"""Reading buckets, folders and objects. Nothing here can read an object's content."""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Any

from bridge.model import Container, Gone, PathNaming, Scope, SourceError, Table, Tag, Unreadable
from bridge.model.scope import is_glob, matches
from bridge.model.shape import S3
from bridge.sources.base import Context, Probe, Source
from bridge.sources.s3.events import named_bucket, named_object
from bridge.sources.s3.selection import Selection, segments
from bridge.sources.s3.settings import BaseS3Settings
from bridge.sources.shared.aws import Aws, AwsError, Json
from bridge.sources.shared.free_tags import free_tags

_BUCKETS_A_PAGE = 1000
# GetBucketLocation spells the two oldest Regions in its own way.
_OLD_LOCATIONS = {None: "us-east-1", "": "us-east-1", "EU": "eu-west-1"}


class S3Source(Source):
    shape = S3
    settings: BaseS3Settings

    def __init__(self, settings: BaseS3Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.naming = PathNaming(context.storage_namespace)
        self.aws = Aws(settings)

    def identity(self) -> str:
        """Bucket names are global, so all S3 sources share one catalog and `covers` divides it."""
        return "s3"

    def covers(self, database: str, table: str | None = None) -> bool:
        if not any(matches(pattern, database) for pattern in self.settings.bucket_patterns):
            return False
        chosen = table is None or any(selection.chooses(table) for selection in self._selections(database))
        return chosen and super().covers(database, table)

    def databases(self) -> Iterator[str | Unreadable]:
        # A bucket that is named outright may be another account's, which no listing shows.
        named = [pattern for pattern in self.settings.bucket_patterns if not is_glob(pattern)]
        yield from named
        if len(named) < len(self.settings.bucket_patterns):
            for page in self.aws.pages("s3", "ListBuckets", token="ContinuationToken", MaxBuckets=_BUCKETS_A_PAGE):
                yield from (bucket["Name"] for bucket in page.get("Buckets", ()) if bucket["Name"] not in named)

    def database(self, name: str) -> Container | Gone:
        # Tags first, for their redirect to the bucket's Region. Elsewhere, S3 tells a location only to the owner.
        try:
            bucket = Container(name, tags=self._bucket_tags(name))
        except AwsError as error:
            bucket = Container(name, tags_error=str(error))
        try:
            location = self.aws.call("s3", "GetBucketLocation", Bucket=name).get("LocationConstraint")
        except AwsError as error:
            if error.code == "NoSuchBucket":
                return Gone(name)
            raise
        return bucket._replace(attributes={"region": _OLD_LOCATIONS.get(location, location)})

    def tables(self, database: str, wanted: Callable[[str], bool]) -> Iterator[Table | Unreadable]:
        found: dict[str, Json] = {}
        failures = []
        for selection in self._selections(database):
            try:
                found.update(self._chosen(database, selection))
            except SourceError as error:
                failures.append(f"{selection}: {error}")
        keys = [key for key in sorted(found) if wanted(key)]
        answers = self._each(lambda key: self._describe(database, key, found[key]), keys)
        yield from (answer for answer in answers if not isinstance(answer, Gone))
        if failures:
            raise SourceError(" ".join(failures))

    def tables_named(self, database: str, names: Collection[str]) -> Iterable[Table | Gone | Unreadable]:
        return self._each(partial(self._look_up, database), names)

    def scopes_for(self, event: Json) -> list[Scope]:
        if named := named_object(event):
            bucket, key = named
            # The first object in a folder creates it, and the last one to go removes it.
            folders = accumulate(f"{name}/" for name in key.split("/")[:-1])
            keys = dict.fromkeys([*folders, key])
            return [Scope(self.name, bucket, key, exact=True) for key in keys if self.covers(bucket, key)]
        changed = named_bucket(event)
        return [Scope(self.name, changed, exact=True)] if changed and self.covers(changed) else []

    def probes(self) -> Iterator[Probe]:
        yield Probe(
            "read buckets and their tags",
            self._probe_buckets,
            "Allow s3:GetBucketLocation, s3:GetBucketTagging and, unless each bucket is named, s3:ListAllMyBuckets.",
        )
        for selection in self.settings.selections:
            actions = "s3:ListBucket and s3:GetObjectTagging" if selection.objects else "s3:ListBucket"
            yield Probe(f"list {selection}", partial(self._probe_keys, selection), f"Allow {actions} there.")

    def _selections(self, bucket: str) -> list[Selection]:
        return [selection for selection in self.settings.selections if matches(selection.bucket, bucket)]

    def _each(self, read: Callable[[str], Table | Gone], keys: Iterable[str]) -> list[Table | Gone | Unreadable]:
        def answer(key: str) -> Table | Gone | Unreadable:
            try:
                return read(key)
            except AwsError as error:
                return Gone(key) if error.code in ("NoSuchBucket", "NoSuchKey") else Unreadable(key, str(error))

        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            return list(pool.map(answer, keys))

    def _chosen(self, bucket: str, selection: Selection) -> dict[str, Json]:
        """The chosen keys with their listing entries. It lists folder by folder, and so never inside a partition."""
        found: dict[str, Json] = {}
        folders, listed = [selection.fixed_prefix], 0
        while folders:
            folder = folders.pop()
            depth = len(segments(folder))
            if depth < len(selection.folders) and not is_glob(selection.folders[depth]):
                folders.append(f"{folder}{selection.folders[depth]}/")
            elif depth == len(selection.folders) and not selection.objects:
                if folder and (folder in found or self._first_under(bucket, folder)):
                    found[folder] = {}
            else:
                for key, entry in self._children(bucket, folder):
                    listed += 1
                    self._refuse_past_limit(listed)
                    found.update({name: entry for name in (folder, key) if name and selection.chooses(name)})
                    if key != folder and key.endswith("/") and selection.leads_through(segments(key)):
                        folders.append(key)
        return found

    def _refuse_past_limit(self, listed: int) -> None:
        if listed > self.settings.max_keys:
            raise SourceError(
                f"There are more than {self.settings.max_keys} keys to list here. "
                "Choose narrower `prefixes` or `objects`, or raise `max_keys`."
            )

    def _children(self, bucket: str, folder: str) -> Iterator[tuple[str, Json]]:
        request = {"Bucket": bucket, "Prefix": folder, "Delimiter": "/"}
        for page in self._listing(request):
            yield from ((entry["Prefix"], entry) for entry in page.get("CommonPrefixes", ()))
            yield from ((entry["Key"], entry) for entry in page.get("Contents", ()))

    def _first_under(self, bucket: str, prefix: str) -> Json | None:
        # A page can be empty and still have a successor, as when it met only delete markers.
        pages = self._listing({"Bucket": bucket, "Prefix": prefix, "MaxKeys": 1})
        return next((page["Contents"][0] for page in pages if page.get("Contents")), None)

    def _listing(self, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        for page in self.aws.pages("s3", "ListObjectsV2", token="ContinuationToken", **request):
            yield page
            # The last page repeats the token that asked for it.
            if not page.get("IsTruncated"):
                return

    def _look_up(self, bucket: str, key: str) -> Table | Gone:
        # A key sorts first among those it starts. HeadObject would need the right to read the data.
        first = self._first_under(bucket, key)
        if first is None or not (key.endswith("/") or first["Key"] == key):
            return Gone(key)
        return self._describe(bucket, key, first)

    def _describe(self, bucket: str, key: str, entry: Json) -> Table:
        if key.endswith("/"):
            return Table(key)
        attributes = {
            "bucketName": bucket,
            "size": entry.get("Size"),
            "storageClass": entry.get("StorageClass"),
            "lastModifiedTime": round(entry["LastModified"].timestamp() * 1000),
        }
        tags = _tags(self.aws.call("s3", "GetObjectTagging", Bucket=bucket, Key=key))
        return Table(key, tags=tags, attributes=attributes)

    def _bucket_tags(self, bucket: str) -> tuple[Tag, ...]:
        try:
            return _tags(self.aws.call("s3", "GetBucketTagging", Bucket=bucket))
        except AwsError as error:
            if error.code == "NoSuchTagSet":
                return ()
            raise

    def _covered_buckets(self) -> list[str]:
        return [name for name in self.databases() if isinstance(name, str) and self.covers(name)]

    def _probe_buckets(self) -> str:
        buckets = self._covered_buckets()
        for name in buckets:
            bucket = self.database(name)
            if isinstance(bucket, Gone):
                raise SourceError(f"There is no bucket {name}.")
            if bucket.tags_error:
                raise SourceError(bucket.tags_error)
        return f"buckets: {len(buckets)}"

    def _probe_keys(self, selection: Selection) -> str | None:
        bucket = next((name for name in self._covered_buckets() if matches(selection.bucket, name)), None)
        first = self._first_under(bucket, selection.fixed_prefix) if bucket else None
        if not bucket or not first:
            return "nothing is there"
        if selection.objects:
            self.aws.call("s3", "GetObjectTagging", Bucket=bucket, Key=first["Key"])
        return None


def _tags(reply: Json) -> tuple[Tag, ...]:
    return free_tags((tag["Key"], tag.get("Value")) for tag in reply.get("TagSet", ()))
