"""SQL databases, through SQLAlchemy."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.sql.settings import BaseSqlSettings


class SqlSettings(BaseSqlSettings):
    """A SQL database. In scopes and patterns, `database` means one of its schemas."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("sql"):
            from bridge.sources.sql.source import SqlSource
        return [SqlSource(self, context)]
