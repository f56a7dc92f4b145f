"""The `neo4j` section of the config."""

from typing import Annotated

from pydantic import Field

from bridge.model.settings import Secret, Settings, written_as

BoltUrl = Annotated[
    str,
    written_as(
        r"(neo4j|bolt)(\+s|\+ssc)?://[^\s/@?#]+/?(\?\S+)?",
        "an address such as neo4j+s://graph.example.com or bolt://localhost:7687, with no login in it",
    ),
]


class Neo4jSettings(Settings):
    """Where `export neo4j` writes."""

    url: BoltUrl
    """The server's Bolt address. `+s` in the scheme means TLS."""
    username: str = "neo4j"
    """The user to log in as."""
    password: Secret | None = None
    """That user's password. Leave it out for a server with no login."""
    database: str | None = None
    """By default, the user's home database."""
    atlas_name: str | None = Field(default=None, min_length=1, max_length=200)
    """The name that marks this Atlas's nodes. By default it is Atlas's URL, so set it if that may change."""
