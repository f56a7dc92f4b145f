"""The settings of a source of the type `sql`."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from bridge.model.settings import Duration, Secret
from bridge.sources.shared.servers import ServerSettings


class BaseSqlSettings(ServerSettings):
    url: Secret
    """Any SQLAlchemy URL, such as `postgresql://reader@db.example.com/shop` or `sqlite:///shop.db`."""
    password: Secret | None = None
    """The password, in place of one in the URL, where it would need percent-encoding."""
    timeout: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=1))] = timedelta(seconds=120)
    """How long to wait for one statement."""
    sees_everything: bool = False
    """Set this if the user sees every table and column. What it cannot see then counts as dropped."""
