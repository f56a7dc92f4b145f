// Works out what to draw from the reader's choices.

// A page of several starts opens on the overview if it has more assets than this.
const MOST_WITHOUT_OVERVIEW = 12;

function hasOverview(graph) {
  return graph.starts.length > 1 && graph.assets.length > MOST_WITHOUT_OVERVIEW;
}

/**
 * Direction and depth act on the selection, or on the start if nothing is selected. While neither narrows the view,
 * the rest of the start's lineage stays in the picture. `lit` is the selection's lineage.
 */
function planScene(graph, { start, selected, direction, depth }, folds) {
  const starts = start ? [start] : selected && hasOverview(graph) ? [selected] : graph.starts;
  const subject = selected ? [selected] : starts;
  const ways = direction === "both" ? WAYS : [direction];
  const reach = trace(subject, ways, depth);
  const traces = direction === "both" && depth === Infinity ? [trace(starts, WAYS), reach] : [reach];
  const nodes = new Set(traces.flatMap((found) => [...found.nodes]));
  const held = new Set([...nodes].map((node) => node.asset));
  const assets = graph.assets.filter((asset) => held.has(asset));
  const isInside = (edge) => held.has(edge.upstream.asset) && held.has(edge.downstream.asset);
  const assetEdges = graph.edges.filter(isInside);
  const isOverview = hasOverview(graph) && starts === graph.starts;
  const furthest = trace(subject, ways).furthest;
  const facts = { starts, selected, lit: selected && reach, assets, assetEdges, isOverview, furthest };
  if (isOverview) return { ...facts, ...planOverview(assets, assetEdges, folds) };

  const cards = assets.map((asset) => planCard(asset, { ...foldOf(asset, folds), wanted: nodes }));
  const unfolded = new Set(cards.flatMap((card) => (card.open ? card.rows : [])));
  const isDrawn = (edge) =>
    traces.some((found) => found.edges.has(edge)) || unfolded.has(edge.upstream) || unfolded.has(edge.downstream);
  const columnEdges = graph.columnEdges.filter((edge) => isInside(edge) && isDrawn(edge));
  return { ...facts, cards, links: assetEdges, edges: [...assetEdges, ...columnEdges] };
}

function foldOf({ guid }, folds) {
  return { open: folds.open.has(guid), whole: folds.whole.has(guid) };
}

/** The card of each asset, group and member. */
function cardsByNode(cards) {
  return new Map(cards.flatMap((card) => [card.asset, ...card.asset.members].map((node) => [node, card])));
}

/** One link for each pair of cards that edges join. */
function linksBetween(cardOf, edges) {
  const links = edges.map((edge) => ({ from: cardOf.get(edge.upstream), to: cardOf.get(edge.downstream) }));
  return [...new Map(links.map((link) => [pairOf(link), link])).values()];
}

function pairOf({ from, to }) {
  return `${from.asset.guid} ${to.asset.guid}`;
}
