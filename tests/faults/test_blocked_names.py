"""Names that Atlas keeps for a deleted entity, after a rename that met its deletion."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from random import Random

import pytest

from tests.faults.users import BY_NAME, EMAIL, ID, USERS, with_columns
from tests.support.atlas import AtlasRefusal, Steward

pytestmark = pytest.mark.chance
TRIES_TO_BLOCK = 1000  # One or two in a hundred succeed.


@pytest.fixture
def block(atlas, atlas_settings):
    """Creates entities and deletes each as it is renamed, until one keeps `name`. Returns that one.

    A new name makes some such entities let go of the old one. This goes on until that does not help.
    """
    writers = [Steward(**atlas_settings) for _ in range(4)]
    random = Random(0)

    def send(writer, request):
        method, path, body, query = request
        time.sleep(random.random() / 50)
        for _ in range(5):
            with suppress(AtlasRefusal):
                return writer.call(method, path, body, **query)
        return None

    def block(type_name, name, create):
        for attempt in range(TRIES_TO_BLOCK):
            guid = create(f"{name}{attempt}")["guid"]
            rename = ("PUT", f"entity/guid/{guid}", name, {"name": "qualifiedName"})
            delete = ("DELETE", "entity/bulk", None, {"guid": guid})
            with ThreadPoolExecutor(len(writers)) as pool:
                list(pool.map(send, writers, [delete, rename, rename, delete]))
            atlas.delete(guid)
            for passing in (f"{name}#", name):
                atlas.set_attribute(guid, "qualifiedName", passing)
            found = atlas.call("GET", f"entity/bulk/uniqueAttribute/type/{type_name}", **{"attr_0:qualifiedName": name})
            if found.get("entities"):
                return guid
            atlas.call("PUT", "admin/purge", [guid])
        raise AssertionError("the writers never met")

    return block


@pytest.fixture
def block_column(block, atlas, entity, catalog):
    def block_column(label):
        parent = {"table": {"guid": entity("shop.users")["guid"], "relationshipType": "hive_table_columns"}}
        name = catalog.name("shop.users", label)
        return block("hive_column", name, lambda first: atlas.create("hive_column", first, parent, type="string"))

    return block_column


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_new_column_takes_its_name(load, die, block_column, atlas, entity, is_killed):
    load(with_columns(ID))
    atlas.add_label(block_column("email"), "gold")
    if is_killed:
        die(USERS, lambda request: b'"DELETED"' in request.body)

    load(USERS)

    email = entity("shop.users.email")
    assert atlas.column_names(entity("shop.users")) == ["id", "email"]
    assert (atlas.classifications(email), atlas.labels(email)) == ({"tag_pii": {"value": "email"}}, {"gold"})


def test_a_renamed_column_takes_its_name(load, block_column, atlas, entity):
    load(USERS)
    guid = entity("shop.users.email")["guid"]
    block_column("mail")

    load(with_columns(ID, EMAIL._replace(name="mail")))

    assert entity("shop.users.mail")["guid"] == guid


def test_a_new_table_takes_its_name(load, block, catalog, atlas, entity):
    load(None)
    parent = {"db": {"guid": entity("shop")["guid"]}}
    block("hive_table", catalog.name("shop.users"), lambda first: atlas.create("hive_table", first, parent))

    load(USERS, BY_NAME)

    assert entity("shop.users")["status"] == "ACTIVE"
    assert atlas.column_names(entity("shop.users")) == ["id", "email"]
    assert atlas.classifications(entity("shop.users.email")) == {"tag_pii": {"value": "email"}}


def test_a_new_table_is_not_taken_as_complete_without_its_column(load, die, block_column, atlas, entity):
    load(with_columns(ID))
    block_column("email")
    load(None)
    die(USERS, lambda request: b"~parked" in request.body)

    load(USERS)

    assert atlas.column_names(entity("shop.users")) == ["id", "email"]
