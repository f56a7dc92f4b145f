"""What a check or an audit has found."""

from collections.abc import Sequence
from typing import NamedTuple

from bridge.graph.model import Asset


class Finding(NamedTuple):
    check: str
    asset: Asset
    problem: str  # What follows the asset's name in a sentence.
    related: Sequence[str] = ()  # In full, where `problem` names only the first few.
    gap: str = ""  # The kind of gap that it is in an audit.
