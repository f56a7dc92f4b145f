// What the reader has chosen, and what follows from each choice.

class App {
  constructor(data) {
    this.data = data;
    this.graph = new Graph(data);
    const { starts } = this.graph;
    this.home = { start: null, selected: starts.length === 1 ? starts[0] : null, direction: "both", depth: Infinity };
    this.canvas = new Canvas(this);
    showKey(this.graph.assets);
    offerToolbar(this);
    offerSearch(this.graph, this);
    offerKeys(this.canvas);
    this.#restoreDrawing();
    this.#followAddress();
    addEventListener("popstate", () => this.#keepingFocus(() => this.#followAddress()));
    NARROW.addEventListener("change", () => {
      if (this.scene.isOverview) this.#restoreDrawing();
      this.#keepingFocus(() => this.#show());
    });
  }

  /** A node that has no card yet becomes the start, unless the start is already all that the page holds. */
  select(node) {
    const hasCard = !this.scene.isOverview && this.scene.assets.includes(node?.asset);
    const becomesStart = node && !hasCard && (this.choices.start || hasOverview(this.graph));
    if (node || this.choices.selected) this.choose(becomesStart ? { start: node, selected: node } : { selected: node });
  }

  choose(changes) {
    this.choices = { ...this.choices, ...changes };
    writeAddress(this.choices, this.home);
    this.#keepingFocus(() => this.#show({ gently: Object.keys(changes).join() === "selected" }));
  }

  reset() {
    d3.select("#search").property("value", "");
    this.#restoreDrawing();
    this.choose(this.home);
  }

  toggle(asset) {
    if (!this.folds.open.delete(asset.guid)) this.folds.open.add(asset.guid);
    this.folds.whole.delete(asset.guid);
    this.#keepingFocus(() => {
      this.#draw(asset);
      this.canvas.uncover(asset);
    });
  }

  showAll(asset) {
    this.folds.whole.add(asset.guid);
    this.#keepingFocus(() => this.#draw(asset));
  }

  toggleAll() {
    const isUnfolded = this.scene.cards.some((card) => card.open);
    for (const { guid } of this.scene.assets) {
      this.folds.open[isUnfolded ? "delete" : "add"](guid);
      this.folds.whole.delete(guid);
    }
    this.#keepingFocus(() => this.#show());
  }

  /** Fold and place the cards as they were when the page opened. */
  #restoreDrawing() {
    showPanel(null);
    const opening = hasOverview(this.graph) ? openingOf(this.graph, this.canvas.viewport) : { open: new Set() };
    this.folds = { open: opening.open, whole: new Set() };
    this.groupsPerRow = opening.perRow;
    this.canvas.forgetPlaces();
  }

  #followAddress() {
    const { choices, isStale } = readAddress(this.graph, this.home);
    this.choices = choices;
    this.#show({ notice: isStale ? "The link names an asset that this page does not hold." : null });
  }

  /** `gently` leaves the view alone if it has the same cards, and the highlighted path is in it already. */
  #show({ gently, notice } = {}) {
    const { selected } = this.choices;
    const before = this.scene?.assets;
    showPanel(selected, this.data.atlas_link, this);
    this.#draw(selected?.asset ?? this.scene?.selected?.asset, notice);
    const { assets } = this.scene;
    const isSame = gently && before.length === assets.length && before.every((asset, index) => asset === assets[index]);
    if (selected || !isSame || this.scene.isOverview) this.canvas.showPath({ unlessInView: isSame });
  }

  #draw(anchor, notice) {
    this.scene = planScene(this.graph, this.choices, this.folds);
    showToolbar(this.choices, this.scene);
    d3.select("#status").text(notice ?? statusOf(this.scene, this.graph.assets.length, this.data.depth));
    const perRow = this.canvas.viewport.isNarrow ? 1 : this.scene.isOverview ? this.groupsPerRow : null;
    this.canvas.draw(this.scene, perRow, anchor);
  }

  #keepingFocus(redraw) {
    keepingFocus(this.choices.selected, this.canvas.viewport, redraw);
  }
}

new App(JSON.parse(document.getElementById("data").textContent));
