"""The OpenLineage source: its settings, and the three ways in which events reach it."""

import glob
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Annotated, Any

from pydantic import AfterValidator, SecretStr

from bridge.common.text import counted
from bridge.model import Cursor, Flow, Naming, SourceError, Unreadable
from bridge.model.scope import is_glob, is_included
from bridge.model.settings import Secret, Texts
from bridge.sources.base import Context, History, Probe, Source
from bridge.sources.openlineage.bucket import Mark, Prefix
from bridge.sources.openlineage.events import Event
from bridge.sources.openlineage.files import checked, events_in
from bridge.sources.openlineage.parts import is_incomplete, joined, merged
from bridge.sources.openlineage.runs import Runs
from bridge.sources.shared.aws import Aws, AwsSettings, allow
from bridge.sources.shared.cursors import positions_in
from bridge.sources.shared.json_file import MAX_FILE_BYTES, TOO_LARGE

SHORTEST_TOKEN = 16

# A source serves one batch, but a run's events span many.
_pushed: dict[Context, Runs] = {}
_pushed_lock = Lock()


def _paths(paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if not path or ("://" in path and not re.fullmatch(r"s3://[\w.-]+(/[^*?]*)?", path)):
            raise ValueError(
                "write a file, a folder, a glob such as events/*.jsonl, or s3://BUCKET/PREFIX with no glob"
            )
    return tuple(dict.fromkeys(paths))


def _hard_to_guess(token: SecretStr) -> SecretStr:
    if len(token.get_secret_value()) < SHORTEST_TOKEN:
        raise ValueError(f"use at least {SHORTEST_TOKEN} characters, such as the output of `openssl rand -hex 24`")
    return token


class OpenLineageSettings(AwsSettings):
    """Lineage from OpenLineage events. `include` and `exclude` match a job's `namespace` or `namespace/name`."""

    paths: Annotated[Texts, AfterValidator(_paths)] = ()
    """Files, folders, globs and `s3://BUCKET/PREFIX`es that hold events. Leave it out if events are only pushed."""
    token: Annotated[Secret, AfterValidator(_hard_to_guess)] | None = None
    """The bearer token that jobs must send to the HTTP endpoint. Without it there is no endpoint."""

    @property
    def prefixes(self) -> list[str]:
        return [path for path in self.paths if path.startswith("s3://")]

    def open(self, context: Context) -> Sequence["OpenLineageSource"]:
        return [OpenLineageSource(self, context)]

    def iam_statements(self) -> Sequence[Mapping[str, Any]]:
        if not self.prefixes:
            return ()
        arn = f"arn:{self.partition}:s3:::"
        places = [uri.removeprefix("s3://").partition("/") for uri in self.prefixes]
        return (
            allow(["s3:ListBucket"], sorted({arn + bucket for bucket, _, _ in places})),
            allow(["s3:GetObject"], [f"{arn}{bucket}/{prefix}*" for bucket, _, prefix in places]),
        )


class OpenLineageSource(Source):
    settings: OpenLineageSettings
    naming = Naming(None)

    def __init__(self, settings: OpenLineageSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._context = context
        self._patterns = [path for path in settings.paths if path not in settings.prefixes]
        self._prefixes = {uri: Prefix(Aws(settings), uri) for uri in settings.prefixes}

    def identity(self) -> str:
        """Jobs carry their own namespace, so a job is the same job whichever way its events came."""
        return "openlineage"

    def receive(self, events: Iterable[object], names: Sequence[str] = ()) -> list[Flow | Unreadable]:
        """The flows that these pushed events complete, with what earlier batches in this process said of their runs.

        They are followed by the parts of the runs whose start or end this process has not seen.
        """
        parsed = [checked(event, names[n] if names else f"OpenLineage event {n + 1}") for n, event in enumerate(events)]
        with _pushed_lock:
            runs = _pushed.setdefault(self._context, Runs())
            touched = [runs.add(event) for event in parsed if isinstance(event, Event)]
            faults = [event for event in parsed if isinstance(event, Unreadable)]
            found: list[Flow | Unreadable] = [*faults, *runs.flows(touched), *runs.parts(touched)]
            runs.trim()
        return [item for item in found if self._wanted(item)]

    def join_run(self, parts: Sequence[Flow]) -> list[Flow]:
        return list(joined(parts))

    def parts_to_keep(self, parts: Sequence[Flow], stored_form: Callable[[Flow], Flow]) -> list[Flow] | None:
        return merged([stored_form(part) for part in parts]) if is_incomplete(parts) else None

    def flows(self, history: History) -> Iterator[Flow | Cursor | Unreadable]:
        if history.runs:
            return
        # Files are read whole each time: a copy keeps its old modification time, so no cursor would find it.
        for item in _flows_of(self._events_in_files()):
            too_old = isinstance(item, Flow) and history.since and item.ran_at and item.ran_at < history.since
            if self._wanted(item) and not too_old:
                yield item
        if self._prefixes:
            yield from filter(self._wanted, self._flows_in_s3(history))

    def probes(self) -> Iterator[Probe]:
        for pattern in self._patterns:
            yield Probe(f"find {pattern}", partial(self._count, pattern), "Correct `paths`.")
        for uri, prefix in self._prefixes.items():
            yield Probe(
                f"read {uri}", prefix.probe, "Allow s3:ListBucket on the bucket and s3:GetObject on the prefix."
            )

    def _wanted(self, item: Flow | Cursor | Unreadable) -> bool:
        if not isinstance(item, Flow):
            return True
        namespace = item.key.removeprefix("openlineage:").partition(f"/{item.name}>")[0]
        return is_included(self.settings.include, self.settings.exclude, namespace, item.name)

    def _flows_in_s3(self, history: History) -> Iterator[Flow | Cursor | Unreadable]:
        stored = positions_in(history.cursor, lambda times: Mark(*map(int, times)))
        since = history.since and Mark(int(history.since.timestamp()), int(history.since.timestamp()))
        marks = {uri: since or stored.get(uri, Mark()) for uri in self._prefixes}
        for uri, prefix in self._prefixes.items():
            try:
                marks[uri] = yield from prefix.flows(marks[uri])
                if prefix.is_empty:
                    self.warnings.append(f"{uri} holds no file.")
            except SourceError as error:
                yield Unreadable(uri, str(error))
        yield Cursor(json.dumps(marks, sort_keys=True))

    def _events_in_files(self) -> Iterator[Event | Unreadable]:
        files: dict[Path, None] = {}
        for pattern in self._patterns:
            try:
                found = self._files(pattern)
                files |= dict.fromkeys(found)
                if not found:
                    self.warnings.append(f"{pattern} matches no file. Paths start at the folder of the config file.")
            except SourceError as error:
                yield Unreadable(pattern, str(error))
        for file in files:
            try:
                if file.stat().st_size > MAX_FILE_BYTES:
                    yield Unreadable(str(file), TOO_LARGE)
                else:
                    yield from events_in(file.read_bytes(), str(file))
            except OSError as error:
                yield Unreadable(str(file), error.strerror or "it cannot be read")

    def _files(self, pattern: str) -> list[Path]:
        folder = self._context.folder
        path = folder / Path(pattern).expanduser()
        if path.is_file():
            return [path]
        if path.is_dir():
            folder, pattern = path, "**"
        elif not is_glob(pattern):
            raise SourceError(f"{path} does not exist. Paths start at the folder of the config file.")
        # Unlike Path.glob, this takes absolute patterns and leaves hidden files out.
        names = glob.glob(str(Path(pattern).expanduser()), root_dir=folder, recursive=True)  # noqa: PTH207
        return sorted(folder / name for name in names if (folder / name).is_file())

    def _count(self, pattern: str) -> str:
        return counted(len(self._files(pattern)), "file")


def _flows_of(events: Iterable[Event | Unreadable]) -> Iterator[Flow | Unreadable]:
    runs, touched = Runs(), []
    for event in events:
        if isinstance(event, Unreadable):
            yield event
        else:
            touched.append(runs.add(event))
    yield from runs.flows(touched)
