"""The tags for a profile of Sensitive Data Protection, whether its own API or Dataplex tells of it."""

from collections.abc import Iterable

from bridge.model import Tag

DATA_PROFILE = "data-profile"


def profile_tags(sensitivity: str | None, risk: str | None, info_types: Iterable[str | None]) -> tuple[Tag, ...]:
    """The API spells a level `SENSITIVITY_HIGH` or `RISK_HIGH`, and Dataplex `HIGH`."""
    levels = {"dlp_sensitivity": sensitivity, "dlp_risk": risk}
    pairs = [(key, level.rpartition("_")[2]) for key, level in levels.items() if level]
    pairs += [("dlp_info_type", name) for name in sorted(set(filter(None, info_types)))]
    return tuple(Tag(key, value, DATA_PROFILE) for key, value in pairs if value != "UNSPECIFIED")
