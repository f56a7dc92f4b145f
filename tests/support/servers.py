"""The Atlas that a test run or a benchmark talks to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bridge.sandbox import atlas, processes


@contextmanager
def fresh_atlas(home: Path, **options) -> Iterator[atlas.Sandbox]:
    """A sandbox on a free port, stopped after the block. `options` go to `atlas.up`."""
    try:
        yield atlas.up(home, processes.free_port(), **options)
    finally:
        atlas.down(home)


@contextmanager
def atlas_for_run(home: Path, **options) -> Iterator[atlas.Sandbox]:
    """The running sandbox that ATLAS_BRIDGE_TEST_ATLAS and ATLAS_BRIDGE_TEST_KAFKA name, or else a fresh one."""
    if url := os.environ.get("ATLAS_BRIDGE_TEST_ATLAS"):
        yield atlas.Sandbox(url.rstrip("/"), kafka=os.environ.get("ATLAS_BRIDGE_TEST_KAFKA") or None)
    else:
        with fresh_atlas(home, **options) as sandbox:
            yield sandbox
