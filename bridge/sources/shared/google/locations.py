"""The setting that names Google's locations."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bridge.model.settings import Texts


def _location_ids(locations: tuple[str, ...]) -> tuple[str, ...]:
    for location in locations:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", location):
            raise ValueError(f"{location!r} is not a location such as us, europe-west1 or global")
    # BigQuery's console shows `US` and `EU`, which these APIs refuse.
    return tuple(dict.fromkeys(location.lower() for location in locations))


Locations = Annotated[Texts, AfterValidator(_location_ids)]
