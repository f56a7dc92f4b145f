// Pan and zoom: which part of the drawing is on the screen. A box has a left, right, top and bottom in the drawing.

const LEAST_SCALE = 0.002;
const NAMED_SCALE = 0.2; // Below it, cards are plain blocks.
const DETAILED_SCALE = 0.55; // Below it, cards show only their names.
const READABLE_SCALE = 0.7;
const LARGEST_FIT = 1.1;
const MARGIN = 18;
const ZOOM_STEP = 1.4;
const NARROW = matchMedia("(max-width: 560px)");

class Viewport {
  #svg = d3.select("#canvas");
  #stage = this.#svg.node().parentNode;
  #zoom = d3.zoom().scaleExtent([LEAST_SCALE, 2.5]).clickDistance(4);

  constructor(onMove) {
    this.#zoom.on("zoom", ({ transform }) => {
      d3.select("#world").attr("transform", transform).classed("far", transform.k < DETAILED_SCALE);
      onMove();
    });
    new ResizeObserver(onMove).observe(this.#stage);
    this.#svg.call(this.#zoom).on("dblclick.zoom", null);
  }

  get scale() {
    return d3.zoomTransform(this.#svg.node()).k;
  }

  get width() {
    return this.#stage.clientWidth;
  }

  get isNarrow() {
    return NARROW.matches;
  }

  /** The box that is on the screen. */
  get box() {
    const view = d3.zoomTransform(this.#svg.node());
    const [[left, top], [right, bottom]] = [view.invert([0, 0]), view.invert([this.width, this.#stage.clientHeight])];
    return { left, right, top, bottom };
  }

  holds({ left, right, top, bottom }) {
    const { box } = this;
    return left >= box.left && right <= box.right && top >= box.top && bottom <= box.bottom;
  }

  scaleFor({ left, right, top, bottom }) {
    const [width, height] = [this.width - 2 * MARGIN, this.#stage.clientHeight - 2 * MARGIN];
    return Math.max(LEAST_SCALE, Math.min(LARGEST_FIT, width / (right - left), height / (bottom - top)));
  }

  /** Centre the box. If it is too tall at this scale, its top is shown. */
  show(box, scale = this.scaleFor(box)) {
    const height = this.#stage.clientHeight;
    const y = Math.min((box.top + box.bottom) / 2, box.top + (height / 2 - MARGIN) / scale);
    const view = d3.zoomIdentity.translate(this.width / 2, height / 2).scale(scale);
    this.#svg.call(this.#zoom.transform, view.translate(-(box.left + box.right) / 2, -y));
  }

  /** Move just enough to have the box on the screen with its details. If it is too large, its top left corner wins. */
  include({ left, right, top, bottom }) {
    if (this.scale < DETAILED_SCALE) return this.show({ left, right, top, bottom }, READABLE_SCALE);
    if (this.holds({ left, right, top, bottom })) return;
    const [{ box }, margin] = [this, MARGIN / this.scale];
    const shift = (toStart, toEnd) => Math.max(toStart + margin, Math.min(0, toEnd - margin));
    this.moveBy(shift(box.left - left, box.right - right), shift(box.top - top, box.bottom - bottom));
  }

  moveBy(x, y) {
    this.#svg.call(this.#zoom.translateBy, x, y);
  }

  zoomBy(factor) {
    this.#svg.call(this.#zoom.scaleBy, factor);
  }
}
