"""Waits for the search index, which from Atlas 2.2 on shows a write only a while after the graph does."""

import threading
import uuid

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy
from bridge.atlas.reading import search
from bridge.atlas.waiting import Patience
from bridge.state.digests import token
from bridge.state.runs import RunEntity
from bridge.state.types import RUN

REWRITE_SECONDS = 10.0  # The index can lose a write, and the beacon's is no exception.


class SearchIndex:
    """One instance serves one run. Thread-safe. Without an `entity` to write, as in a dry run, it waits for nothing."""

    def __init__(self, client: AtlasClient, entity: RunEntity | None, patience: Patience) -> None:
        self._client, self._entity, self._patience = client, entity, patience
        self._lock = threading.Lock()
        self._writes_shown: int | None = None

    @property
    def is_caught_up(self) -> bool:
        """Whether a search is known to find all that was written before this run."""
        return self._writes_shown is not None

    def catch_up(self) -> None:
        """Return once a search finds all that was written before this call."""
        with self._lock:
            if self._writes_shown != self._client.writes:
                self._await_beacon()

    def catch_up_with_earlier_runs(self) -> None:
        """Return once a search finds all that was written before this run."""
        with self._lock:
            if not self.is_caught_up:
                self._await_beacon()

    def _await_beacon(self) -> None:
        """The index takes writes in order, so when it shows a new beacon it has all that came before."""
        if self._entity is None:
            return
        beacon, writes, written_at = token(uuid.uuid4().hex), self._client.writes, -REWRITE_SECONDS
        criterion = {"attributeName": "beacon", "operator": "startsWith", "attributeValue": beacon}
        for waited in self._patience.attempts():
            if waited - written_at >= REWRITE_SECONDS:
                self._entity.write(beacon=f"{beacon}n{int(waited)}")
                writes, written_at = writes + 1, waited
            if any(search(self._client, {"typeName": RUN, "entityFilters": criterion})):
                self._writes_shown = writes
                return
        raise AtlasBusy(f"Atlas's search index is over {self._patience.seconds:g} s behind. Check its Solr.")
