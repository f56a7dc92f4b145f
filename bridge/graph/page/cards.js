// Draws one card: an asset with its columns as rows, or a group of the overview with its assets as rows.

const HEAD = 54;
const TAGS = 22;
const FOLD = 26;
const ROW = 22;
const PAD = 12;
const MOST_ROWS = 30;

const GLYPHS = {
  table: "M1.5 2.5h13v11h-13zM1.5 6.5h13M6 6.5v7",
  view: "M1 8c3.5-6 10.5-6 14 0c-3.5 6-10.5 6-14 0zM10 8a2 2 0 1 1-4 0a2 2 0 0 1 4 0",
  folder: "M1.5 3h5l1.5 2h6.5v8.5h-13z",
  stream: "M2 4h8M2 8h12M2 12h8M11.5 5.5l2.5 2.5l-2.5 2.5",
  database: "M2.5 4c0-3 11-3 11 0s-11 3-11 0v8c0 3 11 3 11 0v-8M2.5 8c0 3 11 3 11 0",
};

/** What a card shows. A folded one still lists the members in `wanted`. `look` changes when its rows do. */
function planCard(asset, { open, whole, wanted, mostRows = MOST_ROWS }) {
  const limit = whole ? Infinity : open ? mostRows : 0;
  const rows = asset.members.filter((member, index) => index < limit || wanted?.has(member));
  const hidden = open ? asset.members.length - rows.length : 0;
  const foldTop = HEAD + (asset.tags.length ? TAGS : 0);
  const rowsTop = foldTop + (asset.members.length ? FOLD : 0);
  const height = rowsTop + (rows.length + Math.sign(hidden)) * ROW + (rows.length ? 6 : 0);
  const look = [asset.guid, open, asset.members.length, ...rows.map((row) => row.guid)].join();
  return { asset, open, rows, hidden, foldTop, rowsTop, height, look };
}

/** Where edges meet a node: at its row if that is shown, else at the card's head. */
function portOf(card, node) {
  const index = card.rows.indexOf(node);
  return card.y + (index < 0 ? HEAD / 2 : card.rowsTop + (index + 0.5) * ROW);
}

function drawFrame(group, { asset, height }) {
  group.style("--system", systemOf(asset).colour).attr("aria-label", asset.label).attr("data-place", asset.guid);
  add(group, "rect", { class: "frame", width: CARD_WIDTH, height, rx: 10 });
  group.append("title").text(asset.qualified_name ?? asset.label);
}

/** From afar, a card shows its name in letters of `size`, and as many of its other facts as it has room for. */
function drawName(group, card, size, lit) {
  const { asset } = card;
  const [before, after] = WAYS.map((way) => (asset.beyond.includes(way) ? "+" : ""));
  const lines = Object.entries({
    title: `${before} ${asset.name} ${after}`.trim(),
    columns: card.rows.filter((row) => lit?.nodes.has(row)).map((row) => row.name).join(", "),
    caption: captionOf(asset),
    tags: tagsOf([asset]).map((tag) => tag.name).join(", "),
  });
  const step = size * 1.15;
  const shown = lines.filter(([, text]) => text).slice(0, Math.floor(card.height / step));
  const detail = add(group, "g", { class: "detail from-afar" });
  for (const [index, [name, text]] of shown.entries()) {
    const y = card.height / 2 + (index - (shown.length - 1) / 2) * step;
    const letters = index ? size * 0.88 : size;
    const line = add(detail, "text", { class: name, x: CARD_WIDTH / 2, y, "font-size": letters });
    line.text(shortened(text, `${letters}px`, CARD_WIDTH - PAD));
  }
}

function drawDetail(group, card, actions) {
  const { asset } = card;
  const detail = add(group, "g", { class: "detail" });
  add(detail, "rect", { class: "system", x: PAD, y: PAD, width: 30, height: 30, rx: 7 });
  add(detail, "path", { class: "glyph", d: GLYPHS[glyphOf(asset)], transform: "translate(19 19)" });
  const room = CARD_WIDTH - 52 - PAD;
  add(detail, "text", { class: "name", x: 52, y: 20 }).text(shortened(asset.name, "600 13.5px", room));
  add(detail, "text", { class: "minor", x: 52, y: 36 }).text(shortened(captionOf(asset), "11px", room));
  drawBadges(detail, asset.tags, PAD, HEAD + 5, CARD_WIDTH - 2 * PAD);
  for (const way of asset.beyond) drawBeyond(detail, way);
  if (asset.members.length) drawMembers(detail, card, actions);
}

function captionOf(asset) {
  if (asset.isGroup) return systemOf(asset).name;
  return asset.group.kind === "storage" ? asset.label : [asset.parent, asset.kind].filter(Boolean).join(" · ");
}

/** The mark of an asset that has neighbours which the page does not hold. */
function drawBeyond(detail, way) {
  const text = `+ ${way}`;
  const width = widthOf(text, "10px") + 12;
  const x = way === "upstream" ? PAD : CARD_WIDTH - PAD - width;
  const mark = add(detail, "g", { class: "beyond" });
  mark.append("title").text(`Atlas has more ${way} than this page holds.`);
  add(mark, "rect", { x, y: -8, width, height: 15, rx: 4 });
  add(mark, "text", { x: x + width / 2, y: -0.5 }).text(text);
}

function drawMembers(detail, card, actions) {
  const { asset } = card;
  const fold = addBand(detail, "fold", card.foldTop, FOLD - 3, () => actions.toggle(asset));
  fold.attr("aria-expanded", card.open).attr("data-place", `fold ${asset.guid}`);
  add(fold, "path", { class: "rule", d: `M1 0H${CARD_WIDTH - 1}` });
  add(fold, "path", { class: "chevron", d: card.open ? "M14 11l4 4l4-4" : "M16 9l4 4l-4 4" });
  const part = card.rows.length && !card.open ? `${card.rows.length} of ` : "";
  const count = part + counted(asset.members.length, asset.memberKind ?? "column");
  add(fold, "text", { class: "minor", x: 30, y: 13 }).text(count);
  if (!card.open || card.hidden) {
    const left = 36 + widthOf(count, "11px");
    fold.append("title").text(asset.innerTags.map((tag) => tag.name).join("  "));
    drawBadges(fold, asset.innerTags, left, 13, CARD_WIDTH - PAD - left);
  }
  card.rows.forEach((member, index) => {
    const row = addBand(detail, "row", card.rowsTop + index * ROW, ROW, () => actions.select(member));
    drawRow(row.datum(member).attr("aria-label", member.label).attr("data-place", member.guid), member);
  });
  if (card.hidden) {
    const more = addBand(detail, "more", card.rowsTop + card.rows.length * ROW, ROW, () => actions.showAll(asset));
    more.attr("data-place", asset.members.find((member) => !card.rows.includes(member)).guid);
    add(more, "text", { class: "minor", x: PAD, y: ROW / 2 }).text(`Show ${card.hidden.toLocaleString("en")} more`);
  }
}

function drawRow(row, node) {
  const tags = tagsOf([node]);
  const remark = node.isColumn ? (node.data_type ?? "") : glyphOf(node) === "view" ? "view" : "";
  const type = shortened(remark, "11px", tags.length ? 56 : 84);
  const room = CARD_WIDTH - 2 * PAD - widthOf(type, "11px") - 6;
  const fullName = (node.group?.kind === "storage" && node.label.slice(node.group.name.length + 1)) || node.name;
  const name = shortened(fullName, "600 12px", room - (tags.length ? 40 : 0));
  const used = widthOf(name, "600 12px") + 5;
  row.append("title").text([fullName, remark, ...tags.map((tag) => tag.name)].join("  "));
  add(row, "text", { class: "column", x: PAD, y: ROW / 2 }).text(name);
  add(row, "text", { class: "minor", x: CARD_WIDTH - PAD, y: ROW / 2, "text-anchor": "end" }).text(type);
  drawBadges(row, tags, PAD + used, ROW / 2, room - used);
}

/** As many as fit, then the number of the rest. */
function drawBadges(parent, tags, left, y, room) {
  const [font, roomForCount] = ["600 10px", 30];
  let used = 0;
  for (const [index, tag] of tags.entries()) {
    const free = room - used - 12 - (index < tags.length - 1 ? roomForCount : 0);
    const name = index === 0 && widthOf(tag.name, font) > free ? tag.brief : tag.name;
    const fits = widthOf(name, font) <= free || (index === 0 && free > 20);
    const text = fits ? shortened(name, font, free) : `+${tags.length - index}`;
    const width = widthOf(text, font) + 12;
    const badge = add(parent, "g", { class: fits && tag.propagated ? "badge propagated" : "badge" });
    add(badge, "rect", { x: left + used, y: y - 8, width, height: 16, rx: 8 });
    add(badge, "text", { x: left + used + width / 2, y }).text(text);
    used += width + 4;
    if (!fits) return;
  }
}

function glyphOf(asset) {
  if (asset.group.kind === "storage") return "folder";
  if (asset.kind === "topic") return "stream";
  if (asset.isGroup) return "database";
  return ["view", "materialized view"].includes(asset.kind) ? "view" : "table";
}

function addBand(parent, name, y, height, action) {
  const band = add(parent, "g", { class: name, role: "button", tabindex: 0, transform: `translate(0 ${y})` });
  add(band, "rect", { class: "band", x: 2, width: CARD_WIDTH - 4, height });
  return band.call(onPress, action);
}
