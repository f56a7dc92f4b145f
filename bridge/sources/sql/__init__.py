"""SQL databases, through SQLAlchemy."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from bridge.model.errors import needs_extra
from bridge.model.settings import Duration, Secret
from bridge.sources.base import Context, Source
from bridge.sources.shared.servers import ServerSettings


class SqlSettings(ServerSettings):
    """A SQL database. In scopes and patterns, `database` means one of its schemas."""

    url: Secret
    """Any SQLAlchemy URL, such as `postgresql://reader@db.example.com/shop` or `sqlite:///shop.db`."""
    password: Secret | None = None
    """In place of a password in the URL, where it would need percent-encoding."""
    timeout: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=1))] = timedelta(seconds=120)
    """How long to wait for one statement."""
    sees_everything: bool = False
    """For systems that hide what is not granted and cannot say so: treat what the user cannot see as dropped."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("sql"):
            from bridge.sources.sql.source import SqlSource
        return [SqlSource(self, context)]
