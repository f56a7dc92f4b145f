// The drawing: it places a scene's cards and edges, highlights the selection's path, and lets cards be dragged.

class Canvas {
  #scene = { cards: [] };
  #cards = []; // As they were placed.
  #cardOf = new Map();
  #links = new Map(); // By pair of cards.
  #arrangement = "";
  #isPacked = false;

  constructor(actions) {
    this.actions = actions;
    this.viewport = new Viewport(() => this.#detailWhatIsInView());
    d3.select("#canvas").on("click", (event) => event.target.id === "canvas" && event.detail < 2 && actions.select(null));
  }

  /** Cards stay where they are unless they changed. If they did, `anchor` keeps its place on the screen. */
  draw(scene, perRow, anchor) {
    this.#scene = scene;
    const arrangement = [perRow, ...scene.cards.map((card) => card.look)].join();
    if (arrangement !== this.#arrangement) {
      const before = this.#cardLike(anchor);
      this.#arrangement = arrangement;
      this.#arrange(scene, perRow);
      const after = this.#cardLike(anchor);
      if (before && after) this.viewport.moveBy(before.x - after.x, before.y - after.y);
    } else {
      // The overview makes its groups anew for each scene.
      scene.cards.forEach((card, index) => this.#cardOf.set(card.asset, this.#cards[index]));
    }
    // In a grid, edges would run behind the cards.
    const edges = perRow > 1 ? [] : scene.edges;
    d3.select("#edges").selectAll("path").data(edges).join("path").attr("d", (edge) => this.#route(edge));
    this.#highlight();
    this.#detailWhatIsInView();
  }

  /** The next drawing puts dragged cards back. */
  forgetPlaces() {
    this.#arrangement = "";
  }

  fit(leastScale = 0) {
    const box = this.#withArcs(boundsOf(this.#cards));
    this.viewport.show(box, Math.max(leastScale, this.viewport.scaleFor(box)));
  }

  /** Bring the highlighted path into view, or else all cards. If no name could then be read, go to the selection. */
  showPath({ unlessInView }) {
    const { lit, selected, starts, isOverview } = this.#scene;
    if (isOverview) return this.fit(this.#isPacked ? READABLE_SCALE : 0);
    const box = this.#withArcs(boundsOf(lit ? [...lit.nodes].map((node) => this.#placeOf(node)) : this.#cards));
    if (unlessInView && this.viewport.holds(box) && this.viewport.scale >= DETAILED_SCALE) return;
    if (this.viewport.scaleFor(box) >= NAMED_SCALE) this.viewport.show(box);
    else this.viewport.show(boundsOf([this.#placeOf(selected ?? starts[0])]), READABLE_SCALE);
  }

  uncover(asset) {
    this.viewport.include(boundsOf([this.#cardLike(asset)]));
  }

  #cardLike(asset) {
    return this.#cards.find((card) => card.asset.guid === asset?.guid);
  }

  /** A card, or for a column as much of its card as shows where it is. */
  #placeOf(node) {
    const card = this.#cardOf.get(node);
    const port = portOf(card, node);
    const y = Math.max(card.y, port - 10 * ROW);
    return { x: card.x, y, height: Math.min(card.y + card.height, port + 8 * ROW) - y };
  }

  #withArcs(box) {
    const hasArcs = this.#scene.edges.map((edge) => this.#endsOf(edge)).some(({ from, to }) => from.x === to.x);
    return hasArcs ? { ...box, right: box.right + WIDEST_ARC * 0.6 } : box;
  }

  #highlight() {
    const { starts, selected, lit } = this.#scene;
    const litAssets = new Set([...(lit?.nodes ?? [])].map((node) => node.asset));
    d3.selectAll(".card")
      .classed("start", (card) => starts.length === 1 && card.asset === starts[0].asset)
      .classed("selected", (card) => card.asset === selected)
      .classed("faded", (card) => lit && !litAssets.has(card.asset));
    this.#markRows(d3.selectAll(".row"));
    // From afar, a card names its traced columns, so it is drawn again.
    d3.selectAll(".from-afar").remove();
    const isSelected = (node) => node.asset === selected;
    const flowOf = (edge) => {
      if (lit?.edges.has(edge)) return `traced ${lit.edges.get(edge)}`;
      const follows = edge.ofColumns && !selected?.isColumn && [edge.upstream, edge.downstream].some(isSelected);
      return lit && !follows ? "faded" : "";
    };
    const paths = d3.select("#edges").selectAll("path");
    paths.attr("class", (edge) => `edge ${edge.ofColumns ? "of-columns" : ""} ${flowOf(edge)}`);
    paths.filter(".faded").lower();
  }

  #markRows(rows) {
    const { selected, lit } = this.#scene;
    rows.classed("selected", (node) => node === selected).classed("traced", (node) => lit?.nodes.has(node));
  }

  #arrange({ cards, links }, perRow) {
    this.#cards = cards;
    this.#cardOf = cardsByNode(cards);
    this.#links = new Map(linksBetween(this.#cardOf, links).map((link) => [pairOf(link), link]));
    this.#isPacked = Boolean(perRow);
    layOut(cards, [...this.#links.values()], perRow);
    const { actions } = this;
    // The order of the elements is the order in which Tab visits them.
    d3.select("#cards")
      .selectChildren()
      .data(d3.sort(cards, (card) => card.x, (card) => card.y), (card) => card.look)
      .join((enter) =>
        add(enter, "g", { class: "card", tabindex: 0 })
          .call(onPress, ({ asset }) => (asset.isGroup ? actions.toggle(asset) : actions.select(asset)))
          .call(this.#dragging())
          .each((card, index, groups) => drawFrame(d3.select(groups[index]), card)),
      )
      .attr("transform", (card) => `translate(${card.x} ${card.y})`);
  }

  /** Text is what makes a large graph slow, so only cards that are in view and near enough to read have any. */
  #detailWhatIsInView() {
    const { scale, box } = this.viewport;
    // A name seen from afar stays about 11 pixels high. Its size moves in steps, so that zooming seldom redraws it.
    const size = Math.min(44, 4 * Math.round(11 / scale / 4));
    const level = scale >= DETAILED_SCALE ? "full" : scale >= NAMED_SCALE ? size : null;
    d3.select("#cards").selectChildren().each((card, index, groups) => {
      const { x, y, height } = card;
      const isInView = x < box.right && x + CARD_WIDTH > box.left && y < box.bottom && y + height > box.top;
      const [element, wanted] = [groups[index], isInView ? level : null];
      const detail = element.lastChild.tagName === "g" ? element.lastChild : null;
      if ((detail?.level ?? null) === wanted) return;
      if (detail?.contains(document.activeElement)) focusInPlace(element);
      detail?.remove();
      if (!wanted) return;
      const group = d3.select(element);
      if (wanted === "full") drawDetail(group, card, this.actions);
      else drawName(group, card, size, this.#scene.lit);
      element.lastChild.level = wanted;
      this.#markRows(group.selectAll(".row"));
    });
  }

  #dragging() {
    const canvas = this;
    return d3.drag().clickDistance(4).on("drag", function ({ x, y }, card) {
      Object.assign(card, { x, y });
      d3.select(this).attr("transform", `translate(${x} ${y})`);
      d3.select("#edges")
        .selectAll("path")
        .filter((edge) => Object.values(canvas.#endsOf(edge)).includes(card))
        .each((edge) => delete canvas.#links.get(pairOf(canvas.#endsOf(edge)))?.lanes)
        .attr("d", (edge) => canvas.#route(edge));
    });
  }

  #endsOf(edge) {
    return { from: this.#cardOf.get(edge.upstream), to: this.#cardOf.get(edge.downstream) };
  }

  #route(edge) {
    const ends = this.#endsOf(edge);
    return routeOf(edge, ends.from, ends.to, this.#links.get(pairOf(ends))?.lanes ?? [], this.#cards);
  }
}
