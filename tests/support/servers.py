"""The Atlas that a test run or a benchmark talks to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from bridge.sandbox import atlas, processes

# Java's optimising compiler takes half the CPU of a start, which an Atlas that serves one test never earns back.
_SHORT_LIVED = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}


@contextmanager
def fresh_atlas(home: Path, *, is_short_lived=True, **options) -> Iterator[atlas.Sandbox]:
    """A sandbox on a free port, stopped after the block. `options` go to `atlas.up`."""
    try:
        with patch.dict(os.environ, _SHORT_LIVED if is_short_lived else {}):
            sandbox = atlas.up(home, processes.free_port(), **options)
        yield sandbox
    finally:
        atlas.down(home)


@contextmanager
def atlas_for_run(home: Path, **options) -> Iterator[atlas.Sandbox]:
    """The running sandbox that ATLAS_BRIDGE_TEST_ATLAS and ATLAS_BRIDGE_TEST_KAFKA name, or else a fresh one."""
    if url := os.environ.get("ATLAS_BRIDGE_TEST_ATLAS"):
        yield atlas.Sandbox(url.rstrip("/"), kafka=os.environ.get("ATLAS_BRIDGE_TEST_KAFKA") or None)
    else:
        with fresh_atlas(home, is_short_lived=False, **options) as sandbox:
            yield sandbox
