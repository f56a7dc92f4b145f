// Pans and zooms by keyboard, and keeps the focus on the screen.

const PAN_STEP = 80;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP };
let isFocusingInPlace = false;

function offerKeys(canvas) {
  const { viewport } = canvas;
  const svg = d3.select("#canvas");
  svg.on("keydown", (event) => {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    // A card has rows for Tab to reach only while it is near.
    if (key === "Tab") return approach(event.target, viewport);
    if (key in PANS) viewport.moveBy(...PANS[key].map((sign) => (sign * PAN_STEP) / viewport.scale));
    else if (key in ZOOMS) viewport.zoomBy(ZOOMS[key]);
    else if (key === "0") canvas.fit();
    else return;
    event.preventDefault();
    const box = boxOf(document.activeElement);
    if (box && !viewport.holds(box)) focusInPlace(svg.node());
  });
  // The stage listens, because Chromium makes a tab stop of any SVG element that listens for the focus.
  d3.select(".stage").on("focusin", ({ target }) => {
    if (!isFocusingInPlace && target.matches(":focus-visible")) approach(target, viewport);
  });
}

/** Bring a card's head or one of its rows into view, near enough to read. */
function approach(element, viewport) {
  const box = boxOf(element);
  if (box) viewport.include(box);
}

function boxOf(element) {
  const group = element.closest(".card");
  if (!group) return null;
  const { x, y } = d3.select(group).datum();
  if (element === group) return boundsOf([{ x, y, height: HEAD }]);
  return boundsOf([{ x, y: y + element.transform.baseVal[0].matrix.f, height: ROW }]);
}

function focusInPlace(element) {
  isFocusingInPlace = true;
  element.focus({ preventScroll: true });
  isFocusingInPlace = false;
}

/**
 * Run `redraw`, which may replace the element that has the focus. The focus then goes to the element in the same
 * place, or else to the selection, or else to the drawing.
 */
function keepingFocus(selected, viewport, redraw) {
  const { place } = document.activeElement.dataset;
  redraw();
  const now = document.activeElement;
  const isInView = (element) => !boxOf(element) || viewport.holds(boxOf(element));
  if (now !== document.body && !now.disabled && isInView(now)) return;
  const byPlace = new Map(Array.from(document.querySelectorAll("[data-place]"), (each) => [each.dataset.place, each]));
  const candidates = [place, selected?.guid, selected?.asset.guid].map((name) => byPlace.get(name));
  focusInPlace(candidates.find((element) => element && isInView(element)) ?? document.getElementById("canvas"));
}
