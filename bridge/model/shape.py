"""How a source declares, as data, which Atlas types its records become."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    """The Atlas relationship between an entity and its parent. It is defined if Atlas lacks it."""

    relationship: str
    up: str  # The child's attribute, such as "table".
    down: str  # The parent's attribute, such as "columns".


@dataclass(frozen=True, eq=False)
class Level:
    """One Atlas entity type in a source's hierarchy."""

    type: str
    link: Link | None = None
    # None for a stock type. For a type of our own, its attributes beyond those of Asset, as {name: Atlas type}.
    own: Mapping[str, str] | None = None
    description: tuple[str, ...] = ("description",)  # Every attribute that shows a description.
    data_type: str = "type"  # Columns only.
    position: str | None = "position"  # Columns only; None where the order means nothing.
    part_name: str = "{stem}#{type}.{name}{suffix}"  # Parts only: the pattern of the qualified name.
    # Tables only: attributes that are created with the qualified name, since Atlas takes them for unique keys.
    unique_keys: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Shape:
    """A source's hierarchy: root (optional), database, table, and what a table owns."""

    database: Level
    table: Level
    column: Level | None = None
    partition_key: Level | None = None  # Only where Atlas lists partition keys apart from columns.
    parts: tuple[Level, ...] = ()
    root: Level | None = None
    # The source only adds tags and terms to entities that another source writes: it creates and deletes nothing.
    annotates: bool = False
    # Object storage: a table is a key, and one ending in "/" is a `table` entity while any other is a `file`.
    file: Level | None = None
    # Where nested fields must not be taken for columns. They are read from each column's Hive type.
    field: Level | None = None

    def __post_init__(self) -> None:
        if unlinked := [level.type for level in self.members if level.link is None]:
            raise ValueError(f"{unlinked[0]} needs a Link to its table, or a sync could not find its entities again")

    @property
    def members(self) -> tuple[Level, ...]:
        """The levels that belong to a table."""
        return tuple(level for level in (self.column, self.partition_key, self.field, *self.parts) if level)

    @property
    def levels(self) -> tuple[Level, ...]:
        return tuple(level for level in (self.root, self.database, self.table, self.file, *self.members) if level)

    @property
    def member_links(self) -> list[Link]:
        return [level.link for level in self.members if level.link]

    @property
    def is_nested(self) -> bool:
        """Whether tables hang below folders, as `Source.folder` names them, and not directly below their database."""
        return self.file is not None

    def label(self, name: str) -> str:
        """The `name` attribute of a table's entity."""
        return name.rstrip("/").rpartition("/")[2] if self.is_nested else name

    def table_level(self, name: str) -> Level:
        return self.file if self.file and not name.endswith("/") else self.table


HIVE_STORAGE = Level(
    "hive_storagedesc", Link("hive_table_storagedesc", "table", "sd"), part_name="{stem}{suffix}_storage"
)
HIVE_FIELD = Level(
    "hive_field", Link("hive_table_fields", "table", "fields"), own={"position": "int"}, position="ordinal"
)
HIVE = Shape(
    database=Level("hive_db"),
    table=Level("hive_table", Link("hive_table_db", "db", "tables"), description=("description", "comment")),
    column=Level("hive_column", Link("hive_table_columns", "table", "columns"), description=("description", "comment")),
    partition_key=Level(
        "hive_column",
        Link("hive_table_partitionkeys", "table", "partitionKeys"),
        description=("description", "comment"),
    ),
    parts=(HIVE_STORAGE,),
    field=HIVE_FIELD,
)
_S3_CONTAINMENT = Link("aws_s3_v2_container_contained", "container", "contained")
S3 = Shape(
    database=Level("aws_s3_v2_bucket"),
    table=Level("aws_s3_v2_directory", _S3_CONTAINMENT, unique_keys=("objectPrefix",)),
    file=Level("aws_s3_v2_object", _S3_CONTAINMENT, unique_keys=("objectPrefix",)),
)
