"""The relationships along which classifications propagate. From 2.2 on, a task makes each change to one."""

from collections.abc import Collection, Iterable

from bridge.atlas.client import AtlasClient
from bridge.atlas.errors import AtlasBusy
from bridge.atlas.stored import Carried, Json, ProcessEdge, pointer
from bridge.atlas.tasks import STALL_SECONDS
from bridge.atlas.waiting import Patience

_IDENTITY = ("guid", "typeName", "end1", "end2")


def read(client: AtlasClient, guid: str) -> Json:
    edge: Json = client.get(f"v2/relationship/guid/{guid}")["relationship"]
    return edge


def link(client: AtlasClient, guid: str, models: Iterable[ProcessEdge]) -> None:
    """Give an entity edges like these. Atlas makes each new edge propagate, so what people closed is closed again."""
    for model in models:
        ends = {"end1": pointer(model.process), "end2": pointer(guid)}
        old = read(client, model.guid)
        new = client.write("POST", "v2/relationship", {"typeName": model.relationship, **ends})
        closing = {name: old.get(name) for name in ("propagateTags", "blockedPropagatedClassifications")}
        if not _propagates(old):  # The task that closes it may fail, so it is watched.
            switch_off(client, [new["guid"]], Patience(client.settings.max_wait.total_seconds()))
        elif closing["blockedPropagatedClassifications"] or old["propagateTags"] != new["propagateTags"]:
            client.write("PUT", "v2/relationship", {name: new[name] for name in _IDENTITY} | closing)


def passes(edge: Json, carried: Carried) -> bool:
    """People can switch any edge off, or block single classifications on it."""
    blocked = {
        (each["typeName"], each.get("entityGuid")) for each in edge.get("blockedPropagatedClassifications") or ()
    }
    return _propagates(edge) and carried not in blocked


def switch_off(client: AtlasClient, guids: Collection[str], patience: Patience, keep: str = "NONE") -> None:
    """Return once no edge propagates but in the direction to `keep`. Atlas removes the copies that nothing carries."""
    live, resend_at, stall = list(guids), 0.0, STALL_SECONDS
    for waited in patience.attempts():
        edges = [edge for edge in (read(client, guid) for guid in live) if _propagates(edge, keep)]
        if waited and len(edges) < len(live):
            resend_at = waited + stall
        if waited >= resend_at:  # At first, and whenever the tasks have stalled: they may have failed.
            edges = [edge for edge in edges if _propagates(_switched_off(client, edge, keep), keep)]
            resend_at, stall = waited + stall, stall * 2
        if not (live := [edge["guid"] for edge in edges]):
            return
    raise AtlasBusy(f"Atlas's tasks have not changed the propagation of a relationship within {patience.seconds:g} s.")


def _propagates(edge: Json, besides: str = "NONE") -> bool:
    return edge["propagateTags"] not in ("NONE", besides)


def _switched_off(client: AtlasClient, edge: Json, keep: str) -> Json:
    direction = keep if edge["propagateTags"] == "BOTH" else "NONE"
    kept = {name: edge[name] for name in _IDENTITY}
    updated: Json = client.write("PUT", "v2/relationship", kept | {"propagateTags": direction})
    return updated
