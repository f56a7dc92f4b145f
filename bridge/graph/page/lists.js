// The lists of tables and columns in the panel and under the search.

const ITEMS_AT_ONCE = 200;

/** An item is a node, its text and a remark. A long list grows as it is scrolled, so that it opens at once. */
function addItems(parent, items, action, first = 0) {
  let last;
  for (const { node, text, remark } of items.slice(first, first + ITEMS_AT_ONCE)) {
    last = add(parent, "button", { class: "item", title: text }).on("click", () => action(node));
    add(last, "span", { class: "label" }).text(text);
    addBadges(last, node.tags);
    last.append("small").text(remark);
  }
  if (first + ITEMS_AT_ONCE >= items.length) return;
  const observer = new IntersectionObserver((entries) => {
    if (!last.node().isConnected || !entries.some((entry) => entry.isIntersecting)) return;
    observer.disconnect();
    addItems(parent, items, action, first + ITEMS_AT_ONCE);
  });
  observer.observe(last.node());
}

function addBadges(parent, tags) {
  for (const { name, propagated } of tags) {
    const title = propagated ? "Propagated through lineage or a term" : "Attached directly";
    add(parent, "span", { class: propagated ? "badge propagated" : "badge", title }).text(name);
  }
}
