"""The frozen records that sources produce and everything else consumes."""

from bridge.common.errors import BridgeError, ConfigError, NotGranted, SourceError, UnreadableTarget
from bridge.model.flows import ColumnEdge, Cursor, Field, Flow, Query, Reference, Untraced, Use
from bridge.model.naming import HiveNaming, Naming, PathNaming
from bridge.model.records import (
    PARAMETER,
    Column,
    Container,
    Gone,
    Part,
    Table,
    Tag,
    Target,
    Term,
    Unmasked,
    Unreadable,
)
from bridge.model.scope import Scope
from bridge.model.shape import Level, Link, Shape

__all__ = [
    "PARAMETER",
    "BridgeError",
    "Column",
    "ColumnEdge",
    "ConfigError",
    "Container",
    "Cursor",
    "Field",
    "Flow",
    "Gone",
    "HiveNaming",
    "Level",
    "Link",
    "Naming",
    "NotGranted",
    "Part",
    "PathNaming",
    "Query",
    "Reference",
    "Scope",
    "Shape",
    "SourceError",
    "Table",
    "Tag",
    "Target",
    "Term",
    "Unmasked",
    "Unreadable",
    "UnreadableTarget",
    "Untraced",
    "Use",
]
