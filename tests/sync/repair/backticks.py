"""A catalog with `#` and `@` in its names, and its entities as the first release stored them.

That release wrote the data file, so it is never written anew. Only its namespace and guids are replaced.
"""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

from bridge.model import Column, Container, Part
from bridge.model.shape import HIVE, HIVE_STORAGE
from tests.support.memory import MemoryCatalog
from tests.sync.builders import table, tags

STORED = Path(__file__).parent / "data" / "backticks.json"
NAMESPACE = "release1"
CARD = Column("card#", "string", tags=tags(pii="card"), stable_id="2")
OLD = Column("old#", "string", tags=tags(pii="old"), stable_id="5")
ORDERS = table(
    "orders@eu",
    Column("id", "int", stable_id="1"),
    CARD,
    Column("e@mail", "string", stable_id="3"),
    Column("day#", "date", partition_key=True, stable_id="4"),
    tags=tags(tier="gold"),
    parts=(Part(HIVE_STORAGE, "storage", {"compressed": False}),),
)
USERS = table("users", "id", CARD)
GONE = table("gone#", Column("ssn#", "string", tags=tags(pii="ssn")))


def readers(atlas_settings, namespace):
    """As they were at the end. Earlier the first also had GONE, OLD, and the database `past#`, all with a label."""
    first = MemoryCatalog(atlas_settings, namespace)
    second = MemoryCatalog(
        atlas_settings, namespace, replace(HIVE, parts=()), "second"
    )  # As Athena, it sees no storage.
    first.put("shop#1", ORDERS)
    first.put("crm", USERS)
    first.containers["shop#1"] = Container("shop#1", tags=tags(tier="raw"))
    seen = (column._replace(tags=tags(pii="email") * (column.name == "e@mail")) for column in ORDERS.columns)
    second.put("shop#1", table(ORDERS.name, *seen))
    for catalog in (first, second):
        catalog.source_settings = {"lineage": False}
    return first, second


def put_stored(atlas, atlas_settings, namespace):
    """Returns the guids by name: as it is spelled today, and without the namespace."""
    for catalog in readers(atlas_settings, f"definitions{namespace[2:]}"):  # As after an upgrade.
        catalog.sync("mem/shop#1")
    stored = json.loads(_moved(STORED.read_text(), namespace))
    groups = {entity["guid"]: entity.pop("businessAttributes", None) for entity in stored["entities"]}
    guids = atlas.call("POST", "entity/bulk", {"entities": stored["entities"]})["guidAssignments"]
    for placeholder, group in groups.items():
        if group:
            text = re.sub(r"-9\d{3}\b", lambda match: guids[match[0]], json.dumps(group))
            atlas.call("POST", f"entity/guid/{guids[placeholder]}/businessmetadata", json.loads(text), status=204)
    for placeholder in stored["deleted"]:
        atlas.delete(guids[placeholder])
    atlas.await_search()
    names = {entity["guid"]: entity["attributes"]["qualifiedName"] for entity in stored["entities"]}
    return {name.replace("`", "").replace(f"@{namespace}", ""): guids[guid] for guid, name in names.items()}


def _moved(text, namespace):
    """The search keys are hashes of the catalog's identity and a name or suffix."""
    names = [entity["attributes"]["qualifiedName"] for entity in json.loads(text)["entities"]]
    keys = {_key(NAMESPACE, name): _key(namespace, name) for name in (*names, f"@{NAMESPACE}")}
    return re.sub(r"\bk[0-9a-f]{24}\b", lambda match: keys[match[0]], text).replace(NAMESPACE, namespace)


def _key(namespace, name):
    parts = [f"memory:{namespace}", name.replace(NAMESPACE, namespace)]
    return "k" + hashlib.blake2b(json.dumps(parts).encode(), digest_size=12).hexdigest()
