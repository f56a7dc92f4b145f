"""The stand-in guids of the entities that a dry run would create."""

PLANNED = "planned:"


def planned_guid(type_name: str, qualified_name: str) -> str:
    return f"{PLANNED}{type_name} {qualified_name}"


def planned_column_guid(table: str, column: str) -> str:
    return f"{PLANNED}{table} {column}"


def is_planned(guid: str) -> bool:
    return guid.startswith(PLANNED)
