"""The role in docs/atlas.md, on an Atlas that enforces it."""

import json
import re
from pathlib import Path

import pytest

from bridge.atlas.connection import Atlas
from bridge.atlas.errors import AtlasDenied
from bridge.model import Column
from tests.support.atlas import Steward
from tests.support.memory import MemoryCatalog
from tests.support.servers import fresh_atlas
from tests.sync.builders import assert_curated, curate, table, tags


def assert_first_classifications_arrive_whole(atlas, catalog):
    """It takes a new Atlas, and this module has one."""
    for number in range(8):
        catalog.put(f"d{number}", table("t", Column("x", "string", tags=tags(pii="a"))))

    assert not catalog.sync().counts["classifications_repaired"]

    for column in (atlas.get("hive_column", catalog.name(database, "t", "x")) for database in catalog.tables):
        (classification,) = column["classifications"]
        assert (classification.get("entityGuid"), classification["propagate"]) == (column["guid"], False)


@pytest.mark.server
def test_the_documented_role_is_enough_and_is_enforced(tmp_path):
    (snippet,) = re.findall(r"```json\n(.*?)```", Path("docs/atlas.md").read_text(), re.DOTALL)
    with fresh_atlas(tmp_path, role=json.loads(f"{{{snippet}}}")["BRIDGE"]) as sandbox:
        atlas = Steward(sandbox.url)
        catalog = MemoryCatalog({"url": sandbox.url, "username": sandbox.username, "password": sandbox.password}, "ns")
        assert_first_classifications_arrive_whole(atlas, MemoryCatalog(catalog.atlas_settings, "first"))
        catalog.config["tags"] = {"rules": [{"key": "term", "term": "Finance/{value}"}]}
        email = Column("email", "string", tags=tags(pii="a"))
        catalog.put("shop", table("users", email, tags=tags(tier="a", old="x", term="A"), location="s3://lake/a"))
        catalog.sync()
        curate(atlas, atlas.get("hive_column", "shop.users.email@ns"))

        moved = email._replace(partition_key=True)
        catalog.put("shop", table("users", moved, tags=tags(tier="b", new="x", term="B"), location="s3://lake/b"))
        assert catalog.sync().warnings == []
        assert_curated(atlas, atlas.get("hive_column", "shop.users.email@ns"))
        assert atlas.classifications(atlas.get("hive_table", "shop.users@ns")).keys() == {"tag_tier", "tag_new"}
        catalog.tables = {}
        assert catalog.sync().counts["databases_deleted"] == 1

        with pytest.raises(AtlasDenied, match=r"not authorized.*docs/atlas\.md"):
            Atlas(catalog.load_config().atlas).client.write("DELETE", "v2/types/typedef/name/tag_old")
