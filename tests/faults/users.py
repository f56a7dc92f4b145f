"""The one table that the tests of exact moments work on."""

from bridge.model import Column, Scope
from tests.sync.builders import table, tags

ID = Column("id", "int", stable_id="1")
EMAIL = Column("email", "string", tags=tags(pii="email"), stable_id="2")
USERS = table("users", ID, EMAIL, stable_id="uuid")
BY_NAME = Scope("mem", "shop", "users", exact=True)


def with_columns(*columns, **fields):
    return USERS._replace(columns=columns, **fields)


def is_upsert(request):
    return request.is_upsert
