// The lineage that the page holds. These scripts are joined into one module.

const WAYS = ["upstream", "downstream"];

class Graph {
  constructor(data) {
    this.assets = data.assets;
    this.nodes = new Map();
    for (const asset of data.assets) {
      this.nodes.set(asset.guid, Object.assign(asset, { asset }));
      for (const column of asset.columns) {
        this.nodes.set(column.guid, Object.assign(column, { asset, label: `${asset.label}.${column.name}` }));
      }
    }
    for (const node of this.nodes.values()) {
      node.isColumn = node.asset !== node;
      node.edges = { upstream: [], downstream: [] };
      const values = new Map(Object.entries(node.tag_values ?? {}));
      const tag = (name, propagated) => {
        const value = values.get(name);
        return { name: value ? `${name}=${value}` : name, brief: value ?? name, propagated };
      };
      node.tags = [
        ...(node.classifications ?? []).map((name) => tag(name, false)),
        ...(node.propagated ?? []).map((name) => tag(name, true)),
      ];
    }
    for (const asset of data.assets) Object.assign(asset, { members: asset.columns, innerTags: tagsOf(asset.columns) });
    this.starts = data.start.map((guid) => this.nodes.get(guid));
    this.edges = data.edges.map((edge) => this.#attach(edge, false));
    this.columnEdges = data.column_edges.map((edge) => this.#attach(edge, true));
  }

  #attach(edge, ofColumns) {
    const [upstream, downstream] = [this.nodes.get(edge.source), this.nodes.get(edge.target)];
    Object.assign(edge, { upstream, downstream, ofColumns });
    upstream.edges.downstream.push(edge);
    downstream.edges.upstream.push(edge);
    return edge;
  }
}

/** The classifications on these nodes and inside them, each once. One that is attached outranks a propagated one. */
function tagsOf(nodes) {
  const tags = nodes.flatMap((node) => [...node.tags, ...(node.innerTags ?? [])]);
  const distinct = d3.rollup(tags, (same) => same.find((tag) => !tag.propagated) ?? same[0], (tag) => tag.name);
  return d3.sort(distinct.values(), (tag) => tag.name);
}

/** The edges to follow from a node: between tables, or from column to column. */
function edgesFrom(node, way, byColumn) {
  return node.edges[way].filter((edge) => (byColumn ? !edge.implied : !edge.ofColumns));
}

/** Breadth first. Gives the nodes in reach, the way in which each edge was followed, and the greatest distance. */
function trace(starts, ways, depth = Infinity) {
  const byColumn = starts.some((node) => node.isColumn);
  const found = { nodes: new Set(starts), edges: new Map(), furthest: 0 };
  for (const way of ways) {
    const distances = new Map(starts.map((node) => [node, 0]));
    for (const [node, distance] of distances) {
      found.nodes.add(node);
      found.furthest = Math.max(found.furthest, distance);
      for (const edge of distance < depth ? edgesFrom(node, way, byColumn) : []) {
        found.edges.set(edge, way);
        if (!distances.has(edge[way])) distances.set(edge[way], distance + 1);
      }
    }
  }
  return found;
}
