"""Which keys an entry of `prefixes` or `objects` chooses. Listing and `covers` both follow this one rule."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from bridge.model import Reference
from bridge.model.paths import HIDDEN, is_hidden, is_personal, is_slice
from bridge.model.scope import is_glob

_BUCKET = re.compile(r"[\w.*?\[\]!-]+", re.ASCII)


class Selection(NamedTuple):
    """The folders that match a pattern and, with `objects`, everything below them but partitions and part files."""

    bucket: str
    folders: tuple[str, ...]
    objects: bool

    @classmethod
    def parse(cls, text: str, objects: bool = False) -> "Selection":
        place = Reference.from_uri(text if "://" in text else f"s3://{text}")
        if not place or place.system != "s3" or not _BUCKET.fullmatch(place.place):
            raise ValueError("write a bucket and then folders, such as my-lake/raw/*/")
        if is_hidden(place.path) and HIDDEN not in text:
            raise ValueError("a folder that is named after an e-mail address or an identity number is never shown")
        if any("**" in folder for folder in place.path):
            raise ValueError("** would list the whole bucket: write one * for each level, such as my-lake/*/*/")
        return cls(place.place, place.path, objects)

    def __str__(self) -> str:
        return "/".join((self.bucket, *self.folders, ""))

    @property
    def fixed_prefix(self) -> str:
        """What every chosen key starts with."""
        prefix = ""
        for folder in self.folders:
            if is_glob(folder):
                break
            prefix += f"{folder}/"
        return prefix

    def chooses(self, key: str) -> bool:
        """Whether this directory (ending in a slash) or object is chosen."""
        names = segments(key)
        below = len(names) - len(self.folders)
        deep_enough = (below == 0 and key.endswith("/")) or (below > 0 and self.objects)
        return deep_enough and self.leads_through(names)

    def leads_through(self, names: Sequence[str]) -> bool:
        """Whether each of these segments is one that the pattern allows at its depth."""
        return all(self._allows(depth, name) for depth, name in enumerate(names))

    def _allows(self, depth: int, name: str) -> bool:
        pattern = self.folders[depth] if depth < len(self.folders) else "*"
        # A folder that the config spells out is meant, whatever it looks like. Keys are case-sensitive.
        is_shown = bool(name) and not is_slice(name) and not is_personal(name)
        return name == pattern or (is_shown and fnmatchcase(name, pattern))


def segments(key: str) -> list[str]:
    return key.removesuffix("/").split("/") if key else []
