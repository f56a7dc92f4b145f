"""The projects that a setting names outright or by globs."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial

from bridge.model import SourceError, Unreadable
from bridge.model.scope import is_glob
from bridge.sources.base import Probe
from bridge.sources.shared.google.connection import Connection
from bridge.sources.shared.google.errors import Disabled
from bridge.sources.shared.google.paging import pages

_WHERE_LISTED = "Google lists the projects that have the BigQuery API enabled and in which this account has a role."


def visible_projects(connection: Connection) -> Mapping[str, str]:
    """Project ids by number. BigQuery's listing is used, since it needs no permission and no further API."""

    def ask() -> dict[str, str]:
        what = "projects.list"
        url = f"{connection.access.endpoint_of('bigquery')}/bigquery/v2/projects"
        listing = pages(
            what,
            lambda token: connection.call(what, partial(connection.get_json, url, pageToken=token or None)),
            lambda page: page.get("nextPageToken"),
        )
        found = (project for page in listing for project in page.get("projects") or ())
        return {str(project["numericId"]): project["projectReference"]["projectId"] for project in found}

    return connection.once_a_run("projects", ask)


class ProjectSet:
    """It calls Google only if there is a glob, and never to answer `in`."""

    def __init__(self, connection: Connection, patterns: Sequence[str]) -> None:
        self._connection = connection
        self._named = [pattern for pattern in dict.fromkeys(patterns) if not is_glob(pattern)]
        self._globs = [pattern for pattern in dict.fromkeys(patterns) if is_glob(pattern)]

    def __contains__(self, project: str) -> bool:
        return project in self._named or (bool(project) and any(fnmatchcase(project, glob) for glob in self._globs))

    def found(self) -> Iterator[str | Unreadable]:
        """Each project, and the globs if they could not be expanded."""
        yield from self._named
        try:
            listed = visible_projects(self._connection).values() if self._globs else ()
        except SourceError as error:
            yield Unreadable(", ".join(self._globs), str(error))
        else:
            yield from sorted(project for project in listed if project in self and project not in self._named)

    def readable(self) -> list[str]:
        """For a caller that leaves it to another to report the globs."""
        return [project for project in self.found() if isinstance(project, str)]

    def with_number(self, number: str) -> Sequence[str]:
        """Those that may have this number. Without a glob they are few, so no call is spent on finding out."""
        project = visible_projects(self._connection).get(number) if self._globs else None
        return self._named if project is None else [project] * (project in self)

    def check_listed(self, project: str) -> None:
        """Call this before saying that something is gone: a project that is hidden or shut down can look empty."""
        if project not in self._named and project not in visible_projects(self._connection).values():
            raise SourceError(
                f"Google no longer lists the project {project}, so what it held stays. Grant access to it again, "
                "or remove it from Atlas with `atlas-bridge forget --delete`"
            )

    def may_skip(self, project: str, error: SourceError) -> bool:
        """A glob also matches projects that do not use the service."""
        return isinstance(error, Disabled) and project not in self._named

    def probes(self) -> Iterator[Probe]:
        for glob in self._globs:
            yield Probe(f"List the projects that match {glob}", partial(self._probe, glob), _WHERE_LISTED)

    def _probe(self, glob: str) -> str:
        matching = sorted(name for name in visible_projects(self._connection).values() if fnmatchcase(name, glob))
        return ", ".join(matching) or "No project matches."
