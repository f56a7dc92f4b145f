// The path that an edge takes from one card to another.

const WIDEST_ARC = 70;

/** `lanes` are the points that the layout kept free for it, and `cards` are all that it may have to avoid. */
function routeOf(edge, from, to, lanes, cards) {
  const start = [from.x + CARD_WIDTH, portOf(from, edge.upstream)];
  const end = [to.x - 8, portOf(to, edge.downstream)];
  const arrow = "h7m-5 -3.5l5 3.5l-5 3.5";
  if (from.x === to.x && start[1] !== end[1]) {
    // Within one card or one stack of cards: an arc on their right.
    const far = start[0] + Math.min(WIDEST_ARC, 26 + Math.abs(end[1] - start[1]) / 8);
    return `M${start}C${far} ${start[1]} ${far} ${end[1]} ${start[0] + 8} ${end[1]}h-7m5 -3.5l-5 3.5l5 3.5`;
  }
  if (end[0] < start[0]) {
    // Against the flow, as in a loop: over the top of every card in between.
    const between = from === to ? [from] : cards.filter(({ x }) => x + CARD_WIDTH > to.x && x < start[0]);
    const over = d3.min(between, (card) => card.y) - GAP.y / 2;
    const out = `C${start[0] + 40} ${start[1]} ${start[0] + 40} ${over} ${start[0]} ${over}`;
    return `M${start}${out}H${end[0]}C${end[0] - 32} ${over} ${end[0] - 32} ${end[1]} ${end}${arrow}`;
  }
  const through = lanes.flatMap(({ x, y }) => [[x - CARD_WIDTH / 2, y], [x + CARD_WIDTH / 2, y]]);
  return d3.line().curve(d3.curveBumpX)([start, ...through, end]) + arrow;
}
