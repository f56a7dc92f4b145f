// Makes elements and fits text into them.
// Other people's text only ever goes through text() or attr(), so it is never read as markup.

function add(parent, name, attributes) {
  const element = parent.append(name);
  for (const [key, value] of Object.entries(attributes)) element.attr(key, value);
  return element;
}

const ruler = document.createElement("canvas").getContext("2d");
const FONT_FAMILY = getComputedStyle(document.documentElement).fontFamily;

function widthOf(text, font) {
  ruler.font = `${font} ${FONT_FAMILY}`;
  return ruler.measureText(text).width;
}

/** The middle gives way, since names often differ only at their end. */
function shortened(text, font, room) {
  if (widthOf(text, font) <= room) return text;
  const letters = [...text];
  const keeping = (count) => [...letters.slice(0, Math.ceil(count / 2)), "…", ...letters.slice(-(count >> 1))].join("");
  let count = Math.min(letters.length - 1, 48);
  while (count > 2 && widthOf(keeping(count), font) > room) count--;
  return keeping(Math.max(count, 2));
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Make SVG elements act as buttons. The first click may move the drawing, so a double click counts once. */
function onPress(elements, action) {
  elements.on("click keydown", (event, datum) => {
    if (event.type === "keydown" && !["Enter", " "].includes(event.key)) return;
    event.stopPropagation();
    event.preventDefault();
    if (event.detail < 2) action(datum);
  });
}
