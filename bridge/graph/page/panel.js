// The properties of the selected table or column.

function showPanel(node, link, actions) {
  const panel = d3.select("#panel").property("hidden", !node).property("scrollTop", 0);
  panel.selectChildren().remove();
  if (!node) return;
  add(panel, "button", { class: "close", "aria-label": "Close" }).text("×").on("click", () => actions.select(null));
  const place = node.isColumn ? `Column of ${node.asset.label}` : [node.kind, node.parent].filter(Boolean).join(" in ");
  panel.append("small").text(place[0].toUpperCase() + place.slice(1));
  panel.append("h2").text(node.name);
  addBadges(panel, node.tags);
  if (node.description) panel.append("p").text(node.description);
  const buttons = add(panel, "div", { class: "actions" });
  const href = link + encodeURIComponent(node.guid);
  add(buttons, "a", { href, target: "_blank", rel: "noreferrer" }).text("Open in Atlas");
  buttons.append("button").text("Start from here").on("click", () => actions.choose({ start: node }));
  addFacts(panel, node);
  if (node.sql) {
    panel.append("h3").text("SQL, with its values masked");
    panel.append("pre").text(node.sql);
  }
  addNeighbours(panel, "Comes from", node, "upstream", actions);
  addNeighbours(panel, "Feeds", node, "downstream", actions);
  const columns = (node.columns ?? []).map((column) => ({ node: column, text: column.name, remark: column.data_type }));
  if (columns.length) addSection(panel, "Columns", columns, actions);
}

function addNeighbours(panel, heading, node, way, actions) {
  const edges = edgesFrom(node, way, node.isColumn);
  const items = edges.map((edge) => ({ node: edge[way], text: edge[way].label, remark: processOf(edge) }));
  const hasMore = node.asset.beyond.includes(way);
  if (items.length || hasMore) addSection(panel, heading, items, actions);
  if (hasMore) {
    const note = `In Atlas, this ${node.asset.kind} has ${way} neighbours that this page does not hold.`;
    add(panel, "p", { class: "note" }).text(note);
  }
}

function addSection(panel, heading, items, actions) {
  panel.append("h3").text(items.length ? `${heading} · ${items.length.toLocaleString("en")}` : heading);
  addItems(panel.append("div"), items, (node) => actions.select(node));
}

function addFacts(panel, node) {
  const facts = {
    Owner: node.owner ?? node.asset.owner ?? "none",
    "Data type": node.data_type,
    "Atlas type": node.type,
    Terms: node.terms?.join(", "),
  };
  const list = panel.append("dl");
  for (const [name, value] of Object.entries(facts).filter(([, value]) => value)) {
    list.append("dt").text(name);
    list.append("dd").text(value);
  }
  add(list, "dt", { class: "wide" }).text("Qualified name");
  add(list, "dd", { class: "wide" }).text(node.qualified_name);
}

function processOf(edge) {
  if (edge.operation === "JOB") return edge.process_name;
  return edge.operation?.toLowerCase().replaceAll("_", " ") ?? (edge.ofColumns ? "" : edge.process_name);
}
