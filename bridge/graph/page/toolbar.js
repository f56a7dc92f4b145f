// The buttons above and below the drawing, and the line that counts what is shown.

// Beyond this, unfolding every table at once would stall the browser.
const MOST_UNFOLDED_ROWS = 3000;

function offerToolbar(app) {
  const on = (id, action) => d3.select(`#${id}`).on("click", action);
  const deepen = (next) => () => app.choose({ depth: next(app.choices.depth, app.scene.furthest) });
  on("zoom-in", () => app.canvas.viewport.zoomBy(ZOOM_STEP));
  on("zoom-out", () => app.canvas.viewport.zoomBy(1 / ZOOM_STEP));
  on("fit", () => app.canvas.fit());
  on("reset", () => app.reset());
  on("unfold", () => app.toggleAll());
  on("shallower", deepen((depth, furthest) => Math.min(depth, furthest) - 1));
  on("deeper", deepen((depth, furthest) => (depth + 1 < furthest ? depth + 1 : Infinity)));
  on("depth", deepen((depth) => (depth === Infinity ? 1 : Infinity)));
  d3.selectAll("#direction button").on("click", ({ target }) => app.choose({ direction: target.value }));
}

function showToolbar({ direction, depth }, { starts, assets, cards, isOverview, furthest }) {
  const more = starts.length - 1;
  const isUnfolded = !isOverview && cards.some((card) => card.open);
  const rows = d3.sum(assets, (asset) => Math.min(asset.columns.length, MOST_ROWS));
  const isTooMany = rows > MOST_UNFOLDED_ROWS && !isUnfolded;
  const hint = isTooMany ? "Too many to unfold at once: lower the depth" : "Unfold or fold every table";
  d3.select("#title").text(starts[0].label + (more ? ` and ${more.toLocaleString("en")} more` : ""));
  d3.select("#depth").text(depth === Infinity ? "All steps" : counted(depth, "step"));
  d3.select("#shallower").property("disabled", Math.min(depth, furthest) <= 1);
  d3.select("#deeper").property("disabled", depth === Infinity);
  d3.select("#unfold")
    .attr("aria-pressed", isUnfolded)
    .attr("title", isOverview ? "Select a table to see columns" : hint)
    .property("disabled", isOverview || isTooMany || !rows);
  for (const button of d3.selectAll("#direction button")) button.ariaPressed = button.value === direction;
}

function statusOf({ assets, assetEdges }, total, depthRead) {
  const part = assets.length < total ? `${assets.length.toLocaleString("en")} of ` : "";
  const limit = depthRead ? ` · read to ${counted(depthRead, "step")}` : "";
  return `${part}${counted(total, "asset")} · ${counted(assetEdges.length, "edge")}${limit}`;
}
