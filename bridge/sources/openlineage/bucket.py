"""Events under an S3 prefix, read onward from where the last run stopped.

Keys say nothing of arrival order, so the whole prefix is listed and objects are chosen by their modification time.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from bridge.common.batching import batched
from bridge.model import Flow, SourceError, Unreadable
from bridge.sources.openlineage.files import events_in
from bridge.sources.openlineage.runs import Runs
from bridge.sources.shared.aws import Aws, AwsError, translated
from bridge.sources.shared.json_file import MAX_FILE_BYTES, TOO_LARGE

# An object is dated when its upload starts, so it can appear after newer ones.
LATE_SECONDS = 15 * 60
# How long the first events of an unfinished run are read again, to be added to its last.
LONGEST_RUN_SECONDS = 24 * 3600
_AT_ONCE = 8


class Mark(NamedTuple):
    """Two modification times, in epoch seconds."""

    read_from: int = 0  # Earlier than `new_from` while a run that began before it matters still.
    new_from: int = 0  # Whatever ended before this is in Atlas.


class _Object(NamedTuple):
    modified: int
    key: str
    size: int


class Prefix:
    def __init__(self, aws: Aws, uri: str) -> None:
        self._aws = aws
        self.bucket, _, self.prefix = uri.partition("://")[2].partition("/")
        self.is_empty = False  # As `flows` found it.

    def flows(self, mark: Mark) -> Generator[Flow | Unreadable, None, Mark]:
        """Returns where to go on. Nothing is drawn if an object cannot be fetched: it may say that a run failed."""
        objects, self.is_empty = [], True
        for found in self._list():
            self.is_empty = False
            if found.modified >= mark.read_from:
                objects.append(found)
        objects.sort()
        runs = Runs()
        seen: dict[str, tuple[int, int]] = {}  # The first and last object of each run.
        for found, data in self._fetch(objects):
            name = f"s3://{self.bucket}/{found.key}"
            for event in [Unreadable(name, TOO_LARGE)] if data is None else events_in(data, name):
                if not isinstance(event, Unreadable):
                    run_id = runs.add(event)
                    seen[run_id] = seen.get(run_id, (found.modified,))[0], found.modified
                elif found.modified >= mark.new_from:
                    yield event
        yield from runs.flows(run_id for run_id, (_, last) in seen.items() if last >= mark.new_from)
        return _next_mark(mark, runs, seen, objects[-1].modified) if objects else mark

    def probe(self) -> str | None:
        page = self._aws.call("s3", "ListObjectsV2", Bucket=self.bucket, Prefix=self.prefix, MaxKeys=1)
        if not page.get("Contents"):
            return "no events yet"
        self._aws.call("s3", "HeadObject", Bucket=self.bucket, Key=page["Contents"][0]["Key"])
        return None

    def _list(self) -> Iterator[_Object]:
        pages = self._aws.pages(
            "s3", "ListObjectsV2", token="ContinuationToken", Bucket=self.bucket, Prefix=self.prefix
        )
        for page in pages:
            for item in page.get("Contents", ()):
                if item["Size"]:
                    yield _Object(int(item["LastModified"].timestamp()), item["Key"], item["Size"])

    def _fetch(self, objects: list[_Object]) -> Iterator[tuple[_Object, bytes | None]]:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for batch in batched(objects, _AT_ONCE):
                yield from zip(batch, pool.map(self._get, batch), strict=True)

    def _get(self, found: _Object) -> bytes | None:
        if found.size > MAX_FILE_BYTES:
            return None
        try:
            reply = self._aws.call("s3", "GetObject", Bucket=self.bucket, Key=found.key)
            with translated("s3", "GetObject"):
                return bytes(reply["Body"].read())
        except AwsError as error:
            if error.code in ("NoSuchKey", "InvalidObjectState"):  # Expired or archived by a lifecycle rule.
                return b""
            raise SourceError(f"{found.key}: {error}") from error


def _next_mark(mark: Mark, runs: Runs, seen: dict[str, tuple[int, int]], newest: int) -> Mark:
    """Worked out from the objects alone, so that it stands still while nothing arrives."""
    new_from = max(mark.new_from, newest - LATE_SECONDS)
    unsettled = {
        runs.application(run_id)
        for run_id, (first, last) in seen.items()
        if last >= new_from or (runs.is_open(run_id) and first >= newest - LONGEST_RUN_SECONDS)
    }
    starts = [first for run_id, (first, _) in seen.items() if runs.application(run_id) in unsettled]
    return Mark(max(min([new_from, *starts]), new_from - LONGEST_RUN_SECONDS), new_from)
