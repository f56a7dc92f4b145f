// Places cards from left to right. A card has a height and gets x and y; a link may get points to pass through.

const CARD_WIDTH = 224;
const GAP = { x: 84, y: 26 };
// Dagre's time grows steeply with the nodes, and with the ranks that the edges cross.
const MOST_FOR_DAGRE = 500;
const TALLEST_RANK = 60;

/** With `perRow`, the cards are packed in a grid of that width, in the order of the flow. */
function layOut(cards, links, perRow) {
  const between = links.filter((link) => link.from !== link.to);
  const joined = new Set(between.flatMap((link) => [link.from, link.to]));
  const { ranks, feeders } = rankCards([...joined], between);
  if (perRow) return placeInGrid(d3.sort(cards, (card) => ranks.get(card) ?? Infinity), [], perRow);
  const crossed = d3.sum(between, (link) => Math.abs(ranks.get(link.to) - ranks.get(link.from)));
  if (joined.size + crossed <= MOST_FOR_DAGRE) placeWithDagre([...joined], between);
  else placeInRanks(ranks, feeders);
  placeInGrid(cards.filter((card) => !joined.has(card)), [...joined]);
}

function placeWithDagre(cards, links) {
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: GAP.y, ranksep: GAP.x, edgesep: 18 });
  for (const card of cards) graph.setNode(card.asset.guid, { width: CARD_WIDTH, height: card.height });
  for (const link of links) graph.setEdge(link.from.asset.guid, link.to.asset.guid, {});
  if (cards.length) dagre.layout(graph);
  for (const card of cards) {
    const { x, y } = graph.node(card.asset.guid);
    Object.assign(card, { x: x - CARD_WIDTH / 2, y: y - card.height / 2 });
  }
  for (const link of links) {
    // Between its ends, dagre's points alternate between a gap and a rank. A lane is kept free in each rank.
    const inner = graph.edge(link.from.asset.guid, link.to.asset.guid).points.slice(1, -1);
    link.lanes = inner.filter((_, index) => index % 2);
  }
}

/** Each card's rank is the longest path to it. A cycle is cut where it was first entered. */
function rankCards(cards, links) {
  const feeders = d3.rollup(links, (group) => group.map((link) => link.from), (link) => link.to);
  const readers = d3.rollup(links, (group) => group.map((link) => link.to), (link) => link.from);
  const waiting = new Map(cards.map((card) => [card, feeders.get(card)?.length ?? 0]));
  const ranks = new Map();
  const ready = cards.filter((card) => !waiting.get(card));
  const unranked = cards.values();
  while (ranks.size < cards.length) {
    const card = ready.pop() ?? unranked.next().value;
    if (ranks.has(card)) continue;
    ranks.set(card, 1 + (d3.max(feeders.get(card) ?? [], (feeder) => ranks.get(feeder)) ?? -1));
    for (const reader of readers.get(card) ?? []) {
      waiting.set(reader, waiting.get(reader) - 1);
      if (!waiting.get(reader)) ready.push(reader);
    }
  }
  for (const card of cards.filter((card) => !feeders.has(card))) {
    ranks.set(card, d3.min(readers.get(card), (reader) => ranks.get(reader)) - 1);
  }
  return { ranks, feeders };
}

/** For large graphs, in one pass: each rank is ordered by where its feeders are, and a tall one is wrapped. */
function placeInRanks(ranks, feeders) {
  let x = 0;
  for (const [, cards] of d3.sort(d3.groups(ranks.keys(), (card) => ranks.get(card)), ([rank]) => rank)) {
    const ordered = d3.sort(cards, (card) => d3.mean(feeders.get(card) ?? [], (feeder) => feeder.y) ?? 0);
    for (let first = 0; first < ordered.length; first += TALLEST_RANK) {
      const stack = ordered.slice(first, first + TALLEST_RANK);
      let y = -d3.sum(stack, (card) => card.height + GAP.y) / 2;
      for (const card of stack) {
        Object.assign(card, { x, y });
        y += card.height + GAP.y;
      }
      x += CARD_WIDTH + GAP.x;
    }
    x += GAP.x;
  }
}

/** Rows of cards, below those in `above`. */
function placeInGrid(cards, above, perRow = Math.max(4, Math.ceil(Math.sqrt(cards.length / 1.5)))) {
  const left = d3.min(above, (card) => card.x) ?? 0;
  let y = d3.max(above, (card) => card.y + card.height + 2 * GAP.y) ?? 0;
  for (let first = 0; first < cards.length; first += perRow) {
    const row = cards.slice(first, first + perRow);
    row.forEach((card, index) => Object.assign(card, { x: left + index * (CARD_WIDTH + GAP.y), y }));
    y += d3.max(row, (card) => card.height) + GAP.y;
  }
}

/** The box around placed cards, or around any other boxes of their width. */
function boundsOf(cards) {
  return {
    left: d3.min(cards, (card) => card.x),
    right: d3.max(cards, (card) => card.x + CARD_WIDTH),
    top: d3.min(cards, (card) => card.y),
    bottom: d3.max(cards, (card) => card.y + card.height),
  };
}
