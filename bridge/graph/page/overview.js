// The overview of many assets: one card for each database or bucket, with its assets as rows.

const MOST_GROUP_ROWS = 14;
const LEAST_OVERVIEW_SCALE = 0.4;

/** `folds` names the cards that are open, and those that show every row. */
function planOverview(assets, assetEdges, folds) {
  const groups = d3.groups(assets, (asset) => asset.group.key).map(([, members]) => groupOf(members));
  const cards = groups.map((group) => planCard(group, { ...foldOf(group, folds), mostRows: MOST_GROUP_ROWS }));
  // An asset without a row is stood for by its group, so many edges become one.
  const ends = new Map(groups.flatMap((group) => group.members.map((asset) => [asset, group])));
  for (const row of cards.flatMap((card) => card.rows)) ends.set(row, row);
  const joins = assetEdges.map((edge) => ({ upstream: ends.get(edge.upstream), downstream: ends.get(edge.downstream) }));
  const distinct = new Map(joins.map((edge) => [`${edge.upstream.guid} ${edge.downstream.guid}`, edge]));
  const edges = [...distinct.values()].filter((edge) => edge.upstream !== edge.downstream);
  return { cards, links: edges, edges };
}

function groupOf(members) {
  const [{ group, type, kind }] = members;
  const isOneKind = members.every((asset) => asset.kind === kind) && kind !== type;
  const areTables = members.every((asset) => /table|view/.test(asset.kind));
  return {
    ...{ isGroup: true, guid: `group ${group.key}`, name: group.name, label: group.name, group, type, kind, members },
    memberKind: isOneKind ? kind : areTables ? "table" : "asset",
    tags: [],
    innerTags: tagsOf(members),
    beyond: WAYS.filter((way) => members.some((asset) => asset.beyond.includes(way))),
  };
}

/**
 * How the overview opens, so that it can be read: with the tables listed if they fit, else with every group folded,
 * else packed in a grid. Buckets start folded, because their folders mostly repeat the tables.
 */
function openingOf(graph, viewport) {
  const plan = (open) => planOverview(graph.assets, graph.edges, { open, whole: new Set() });
  const scaleOf = ({ cards, links }) => {
    layOut(cards, linksBetween(cardsByNode(cards), links), viewport.isNarrow ? 1 : null);
    return viewport.scaleFor(boundsOf(cards));
  };
  const folded = plan(new Set());
  const databases = folded.cards.filter(({ asset }) => asset.group.kind !== "storage");
  const open = new Set(databases.map(({ asset }) => asset.guid));
  const perRow = Math.floor(viewport.width / READABLE_SCALE / (CARD_WIDTH + GAP.x));
  if (scaleOf(folded) < LEAST_OVERVIEW_SCALE) return { open: new Set(), perRow };
  return { open: scaleOf(plan(open)) >= READABLE_SCALE ? open : new Set(), perRow: null };
}
