"""How release 0.1.0 wrote data/format-1.json. That file is never written anew; a later format gets its own.

With the release's `bridge` package in the folder RELEASE, and ATLAS_BRIDGE_TEST_ATLAS naming a sandbox:

    PYTHONPATH=RELEASE:. .venv/bin/python -P -m tests.state.record > OUTPUT.json
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from bridge.model import Scope, Table
from bridge.sync import run
from tests.state import frozen
from tests.state.catalog import BUCKET, NAMESPACE, Catalog, column, run_event, view
from tests.support.atlas import Steward
from tests.support.proxy import Proxy, Reply

_ARRIVAL = {
    "source": "aws.s3",
    "detail-type": "Object Created",
    "time": "2026-03-04T10:15:30Z",
    "detail": {"bucket": {"name": BUCKET}, "object": {"key": "users/part-0.parquet"}},
}
_READERS = ("memory", "second", "notes", "folders")


def _before_the_last_changes(settings):
    catalog = Catalog(settings)
    catalog.change("payments", column("number", "1"), column("iban", "2"))
    catalog.main.put("shop", view("leads", "SELECT email FROM old_leads", "email"))
    return catalog


def _at_first(settings):
    catalog = _before_the_last_changes(settings)
    identifier, email, day = catalog.main.tables["shop"]["users"].columns
    earlier = (identifier, email._replace(name="mail"), column("fax", "4", level="high"), day._replace(tags=()))
    catalog.change("users", *earlier, revision="1")
    catalog.main.put("shop", catalog.main.tables["shop"].pop("users")._replace(name="people", flows=()))
    catalog.change("orders", column("card", level="high"), incarnation="1")
    catalog.change("visits", column("page", level="low"), column("ip", level="high"))
    catalog.change("signups", column("email", "1", pii="email"))
    catalog.change("swaps", column("code", "1", level="high"), column("new_code", "2"))
    catalog.main.put("shop", Table("retired", (column("email", level="high"),)))
    return catalog


def _curate(atlas):
    def find(path):
        return atlas.get("hive_column" if "." in path else "hive_table", f"shop.{path}@{NAMESPACE}")

    for path in ("people", "people.mail", "people.fax", "visits", "visits.ip", "payments.number"):
        entity = find(path)
        atlas.add_classification(entity, "FrozenReviewed", {"by": "stewards"})
        atlas.add_label(entity, "gold")
        atlas.add_term(entity, "Frozen/Checked")
        atlas.set_user_description(entity, "Checked by the stewards")
        atlas.set_properties(entity, {"tier": "1"})
        atlas.set_business_metadata(entity, "FrozenStewards", {"team": "governance"})
    atlas.add_classification(find("people.day"), "FrozenLevel")  # The source gets this tag only later.
    atlas.add_classification(find("people.mail"), "FrozenSecret", propagate=True)


def _kill(proxy, table, is_fatal):
    """Sync one table of the final catalog. Atlas answers nothing from the first fatal request on."""
    proxy.clear()
    proxy.hook = lambda _: Reply(503) if any(map(is_fatal, proxy.writes)) else None
    catalog = Catalog({"url": proxy.url, "username": "admin", "password": "admin", "retries": 0})
    assert run(catalog.config(), [Scope("main", "shop", table, exact=True)]).error


def _write_catalog(atlas, settings, folder):
    catalog = _at_first(settings)
    catalog.sync("main")
    _curate(atlas)
    catalog.grace = "0s"
    del catalog.main.tables["shop"]["visits"]
    catalog.sync("main")
    catalog = _before_the_last_changes(settings)
    catalog.sync("main")
    catalog.sync()
    catalog.sync()
    catalog.hear(_ARRIVAL, folder)
    catalog.hear(run_event("START", inputs="users"), folder)
    with Proxy(settings["url"]) as proxy:
        _kill(proxy, "leads", lambda request: request.method == "DELETE")
        _kill(proxy, "payments", lambda request: "classification" in request.path and b"FrozenLevel" in request.body)


def _types(atlas, entities):
    names = {entity["typeName"] for entity in entities if entity["typeName"].startswith(frozen.GROUP)}
    names |= {item["typeName"] for entity in entities for item in entity.get("classifications", ())}
    names |= {group for entity in entities for group in entity.get("businessAttributes", ())}
    definitions = frozen.type_definitions(atlas, sorted(names))
    # A shared server's group also has attributes that have no part in this catalog.
    (group,) = (definition for definition in definitions if definition["name"] == frozen.GROUP)
    used = {name for entity in entities for name in entity.get("businessAttributes", {}).get(frozen.GROUP, ())}
    used |= {reader + suffix for reader in _READERS for suffix in ("_fingerprint", "_turn", "_adding")}
    group["attributeDefs"] = [attribute for attribute in group["attributeDefs"] if attribute["name"] in used]
    return definitions


def main():
    settings = {"url": os.environ["ATLAS_BRIDGE_TEST_ATLAS"], "username": "admin", "password": "admin"}
    atlas = Steward(**settings)
    frozen.purge(atlas, NAMESPACE)
    with tempfile.TemporaryDirectory() as folder:
        _write_catalog(atlas, settings, Path(folder))
    entities = frozen.snapshot(atlas, NAMESPACE)
    data = {"namespace": NAMESPACE, "types": _types(atlas, entities.values()), "entities": entities}
    json.dump(data, sys.stdout, indent=1, sort_keys=True)


if __name__ == "__main__":
    main()
