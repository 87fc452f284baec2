// The topology on a canvas: what part of it is in view, and what the pointer does to it.

import { call, notify } from "./actions.js";
import { bendLinks, paint, pointsOf } from "./paint.js";

const MARGIN = 50;
const REACH = 6;
const LEAST_DRAG = 4;

export class TopologyMap {
  // The point of the topology that is in the middle, and pixels for each of its units.
  #centre = [0, 0];
  #scale = 1;
  #isFitted = true;
  #usualLength = 1;
  #path = [];
  #drag = null;
  #frame = null;

  constructor(canvas, lab, look) {
    Object.assign(this, { canvas, lab, look });
    lab.on("shape", () => this.#reshape());
    lab.on("sample", () => this.#redraw());
    lab.on("select", () => this.#redraw());
    new ResizeObserver(() => (this.#isFitted ? this.fit() : this.#redraw())).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", () => this.#release());
    canvas.addEventListener("pointercancel", () => (this.#drag = null));
  }

  /** Shows it all, and goes on doing so until the user pans or zooms. */
  fit() {
    const nodes = [...this.lab.nodes.values()];
    const room = [this.canvas.clientWidth, this.canvas.clientHeight].map((pixels) =>
      Math.max(1, pixels - 2 * MARGIN),
    );
    this.#scale = 200 / this.#usualLength;
    for (const axis of nodes.length ? [0, 1] : []) {
      const values = nodes.map((node) => node.position[axis]).sort((a, b) => a - b);
      this.#centre[axis] = (values[0] + values.at(-1)) / 2;
      this.#scale = Math.min(this.#scale, room[axis] / (values.at(-1) - values[0]));
    }
    this.#isFitted = true;
    this.#redraw();
  }

  /** Brings a node or a link to the middle, near enough for names to be read. */
  centreOn(item) {
    const [a, b] = (item.ends ?? [item, item]).map((node) => node.position);
    this.#centre = [0, 1].map((axis) => (a[axis] + b[axis]) / 2);
    this.#scale = Math.max(this.#scale, 60 / this.#usualLength);
    this.#isFitted = false;
    this.#redraw();
  }

  showPath(links) {
    this.#path = links;
    this.#redraw();
  }

  #reshape() {
    const lengths = [...this.lab.links.values()].map(({ ends: [a, b] }) => distance(a.position, b.position));
    const sorted = lengths.filter(Boolean).sort((a, b) => a - b);
    this.#usualLength = sorted[sorted.length >> 1] ?? 1;
    bendLinks(this.lab.links.values());
    if (this.#isFitted) this.fit();
    else this.#redraw();
  }

  get #radius() {
    return Math.min(15, Math.max(2.5, (this.#usualLength * this.#scale) / 6));
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      const { clientWidth, clientHeight } = this.canvas;
      for (const node of this.lab.nodes.values()) {
        const [x, y] = [0, 1].map((axis) => (node.position[axis] - this.#centre[axis]) * this.#scale);
        node.pixel = [clientWidth / 2 + x, clientHeight / 2 - y];
      }
      paint(this.canvas, this.lab, this.look, this.#radius, this.#path);
    });
  }

  #positionAt([x, y]) {
    const { clientWidth, clientHeight } = this.canvas;
    return [
      this.#centre[0] + (x - clientWidth / 2) / this.#scale,
      this.#centre[1] - (y - clientHeight / 2) / this.#scale,
    ];
  }

  /** Moves the view so that `position` lies under `pixel`. */
  #pin(position, pixel) {
    const under = this.#positionAt(pixel);
    this.#centre = this.#centre.map((value, axis) => value + position[axis] - under[axis]);
    this.#isFitted = false;
    this.#redraw();
  }

  #itemAt(pixel) {
    const toLink = (link) => {
      const [a, middle, b] = pointsOf(link);
      return Math.min(distanceToLine(pixel, a, middle), distanceToLine(pixel, middle, b));
    };
    // Just after a change of shape, the new nodes have not been drawn.
    if (this.#frame && [...this.lab.nodes.values()].some((node) => !node.pixel)) return null;
    return (
      nearest(this.lab.nodes.values(), (node) => distance(pixel, node.pixel), this.#radius + 2) ??
      nearest(this.lab.links.values(), toLink, REACH)
    );
  }

  #zoom(event) {
    event.preventDefault();
    const position = this.#positionAt(pixelOf(event));
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const usualPixels = this.#scale * this.#usualLength * Math.exp(-pixels / 500);
    this.#scale = Math.min(1e5, Math.max(0.01, usualPixels)) / this.#usualLength;
    this.#pin(position, pixelOf(event));
  }

  #press(event) {
    const pixel = pixelOf(event);
    this.#drag = { pixel, position: this.#positionAt(pixel), item: this.#itemAt(pixel), hasMoved: false };
    this.canvas.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const [drag, pixel] = [this.#drag, pixelOf(event)];
    if (!drag) {
      const item = this.#itemAt(pixel);
      this.canvas.style.cursor = item ? "pointer" : "grab";
      this.canvas.title = item ? [item.name, item.label].filter(Boolean).join("\n") : "";
    } else if ((drag.hasMoved ||= distance(pixel, drag.pixel) >= LEAST_DRAG)) {
      if (!drag.item?.position) return this.#pin(drag.position, pixel);
      drag.item.position = this.#positionAt(pixel);
      this.#isFitted = false;
      this.#redraw();
    }
  }

  #release() {
    if (!this.#drag) return;
    const { item, hasMoved } = this.#drag;
    this.#drag = null;
    if (!hasMoved) this.lab.select(item);
    else if (item?.position) {
      const [x, y] = item.position;
      call("move_node", { name: item.name, x, y }).catch((error) => notify(error.message, true));
    }
  }
}

const pixelOf = (event) => [event.offsetX, event.offsetY];
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

function distanceToLine(point, a, b) {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const along = Math.min(
    1,
    Math.max(0, ((point[0] - a[0]) * dx + (point[1] - a[1]) * dy) / (dx * dx + dy * dy || 1)),
  );
  return distance(point, [a[0] + along * dx, a[1] + along * dy]);
}

function nearest(items, distanceTo, reach) {
  let found = null;
  for (const item of items) {
    const away = distanceTo(item);
    if (away <= reach) [found, reach] = [item, away];
  }
  return found;
}
