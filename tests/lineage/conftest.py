import pytest

from tests.lineage.lake import Lake


@pytest.fixture
def lake(atlas, atlas_settings, namespace, proxy, tagsync):
    """In the end Ranger must equal Atlas."""
    yield Lake(atlas, {**atlas_settings, "url": proxy.url}, namespace)
    tagsync.assert_in_step()
