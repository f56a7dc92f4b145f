"""An asset of which only some tags were read, such as those of one date shard. It does no I/O."""

from dataclasses import replace

from bridge.atlas.annotations import annotation_on
from bridge.atlas.stored import Stored
from bridge.model.annotations import Annotation
from bridge.sync.planning.mapping import Asset, Node


def with_held_values(asset: Asset, before: Stored | None) -> Asset:
    """A classification lists the values of all the tags behind it, so those that were not read must stay listed."""
    if before is None:
        return asset
    entities = {entity.qualified_name: entity for entity in (before, *before.members.values()) if entity.active}

    def widened(node: Node) -> Node:
        entity = entities.get(node.attributes["qualifiedName"])
        held = {name: annotation_on(entity, name, {}) if entity else None for name in node.annotations}
        return node._replace(annotations={name: _united(each, held[name]) for name, each in node.annotations.items()})

    return replace(asset, head=widened(asset.head), members=tuple(map(widened, asset.members)))


def _united(read: Annotation, held: Annotation | None) -> Annotation:
    if held is None or read.kind != "tag":
        return read
    texts = {name: f"{value}, {held.values.get(name, '')}" for name, value in read.values.items()}
    return read._replace(values={name: ", ".join(sorted({*text.split(", ")} - {""})) for name, text in texts.items()})
