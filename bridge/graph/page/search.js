// Finds tables and columns by name, owner, classification or term.

function findNodes(graph, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const found = [...graph.nodes.values()].filter((node) => {
    const tags = node.tags.map((tag) => tag.name);
    node.words ??= [node.label, node.qualified_name, node.owner, ...tags, ...(node.terms ?? [])].join(" ").toLowerCase();
    return words.every((word) => node.words.includes(word));
  });
  const whole = words.join(" ");
  const isExact = (node) => [node.name, node.label].some((name) => name.toLowerCase() === whole);
  return d3.sort(found, (node) => !isExact(node), (node) => node.isColumn);
}

function offerSearch(graph, actions) {
  const [input, results] = [d3.select("#search"), d3.select("#results")];
  const close = () => results.property("hidden", true).selectChildren().remove();
  input.on("input focus", () => {
    close();
    const query = input.property("value").trim();
    if (!query) return;
    const found = findNodes(graph, query);
    results.property("hidden", false).append("small");
    results.select("small").text(found.length ? counted(found.length, "result") : "Nothing on this page matches.");
    const items = found.map((node) => ({ node, text: node.label, remark: node.kind ?? "column" }));
    addItems(results, items, (node) => {
      close();
      actions.select(node);
    });
  });
  d3.select(".search").on("keydown", (event) => {
    const stops = [input.node(), ...results.selectAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === input.node()) stops[1]?.click();
    else return;
    event.preventDefault();
  });
  const closeFromOutside = ({ target }) => target.closest(".search") || close();
  d3.select(document.body).on("pointerdown focusin", closeFromOutside, { capture: true });
  d3.select(document).on("keydown", (event) => {
    if (event.key === "Escape") {
      if (results.property("hidden")) return actions.select(null);
      input.node().focus();
      close();
    }
    if (event.key === "/" && event.target !== input.node()) {
      event.preventDefault();
      input.node().select();
    }
  });
}
