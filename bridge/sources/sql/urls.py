"""From the URL in the config to the catalog that reads it."""

from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from bridge.common.secrets import remember
from bridge.model import ConfigError
from bridge.sources.base import Context
from bridge.sources.sql.catalog import Catalog
from bridge.sources.sql.mysql import MySql
from bridge.sources.sql.postgres import Postgres
from bridge.sources.sql.settings import BaseSqlSettings
from bridge.sources.sql.sqlite import Sqlite

REDSHIFT_PORT = 5439
# A URL that names no driver gets the one that the `sql` extra installs.
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "redshift": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
}
_CATALOGS: dict[str, type[Catalog]] = {"postgresql": Postgres, "mysql": MySql, "mariadb": MySql}


def open_catalog(settings: BaseSqlSettings, context: Context) -> Catalog:
    try:
        return _open(settings, context.folder)
    except ConfigError as error:
        raise ConfigError(f"sources.{context.name}.{error}") from None


def _open(settings: BaseSqlSettings, folder: Path) -> Catalog:
    url = _parse(settings)
    try:
        if url.get_backend_name() == "sqlite":
            return Sqlite(url, settings, folder)
        return _CATALOGS.get(url.get_backend_name(), Catalog)(url, settings)
    except NoSuchModuleError:
        raise ConfigError(f"url: SQLAlchemy knows no {url.drivername}. Check it, or install its dialect") from None
    except ImportError as error:
        raise ConfigError(f"url: the driver for {url.drivername} is not installed: {error}") from None
    except (ArgumentError, ValueError):
        raise ConfigError(f"url: {url.drivername} does not accept one of the options after the ?") from None


def _parse(settings: BaseSqlSettings) -> URL:
    text = settings.url.get_secret_value().strip()
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ConfigError("url: write a SQLAlchemy URL, such as postgresql://reader@db.example.com/shop") from None
    # The rest of such a password would be taken for the host, and be quoted in errors.
    first_option = text.partition("@")[2].partition("?")[2].partition("=")[0]
    if url.host and "@" in url.host + (url.database or "") + first_option:
        raise ConfigError("url: write an @ in the password as %40, or move the password to `password`")
    if settings.password:
        url = url.set(password=settings.password.get_secret_value())
    remember(url.password or "")
    if url.get_backend_name() == "redshift":
        url = url.set(drivername="redshift", port=url.port or REDSHIFT_PORT)
    return url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
