// Draws the nodes and links, at the `pixel` that each node has been given.

import { html } from "./dom.js";
import { rate } from "./format.js";
import { isUsable, ratesOf } from "./lab.js";

const INK = "#1f2937";
const SELECTED = "#1769aa55";
const PATH = "#0f9d5866";
const FONT = "12px system-ui, Helvetica, Arial, sans-serif";
const BEND = 36;
// Names are kept apart by claiming cells of this many pixels.
const CELL = 8;
const LONGEST_CAPTION = 32;

const outlines = new Map();

/** Spreads the links that join the same two nodes. */
export function bendLinks(links) {
  const bundles = new Map();
  for (const link of links) {
    const pair = link.ends
      .map((node) => node.name)
      .sort()
      .join(" ");
    bundles.set(pair, [...(bundles.get(pair) ?? []), link]);
  }
  for (const bundle of bundles.values()) {
    bundle.forEach((link, index) => {
      link.bend = (index - (bundle.length - 1) / 2) * (link.ends[0] === bundle[0].ends[0] ? BEND : -BEND);
    });
  }
}

/** Its two ends, and its middle between them. */
export function pointsOf({ ends: [{ pixel: a }, { pixel: b }], bend }) {
  const [dx, dy] = [b[0] - a[0], b[1] - a[1]];
  const aside = bend / (Math.hypot(dx, dy) || 1);
  return [a, [a[0] + dx / 2 - dy * aside, a[1] + dy / 2 + dx * aside], b];
}

/** The share of its rate that a link's fuller direction uses. One without a rate is never full. */
const loadOf = (link) =>
  Math.max(...ratesOf(link).map((bps, way) => (link.rates[way] ? bps / link.rates[way] : 0)));

export function legend(look) {
  const key = (colour, text, className = "") => {
    const swatch = html("i", { class: className });
    swatch.style.background = colour;
    return html("span", {}, swatch, text);
  };
  const step = 100 / look.load.length;
  const loads = look.load.map((colour, index) =>
    key(colour, index ? `${index * step}%+` : "light or unlimited"),
  );
  return [key(look.idle, "idle"), ...loads, key(look.alarm, "dropping", "dot"), key(PATH, "path", "dot")];
}

export function paint(canvas, lab, look, radius, path) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { lineJoin: "round", font: FONT, textAlign: "center", textBaseline: "top" });

  const isInView = ([x, y]) => x > -50 && x < width + 50 && y > -50 && y < height + 50;
  const nodes = [...lab.nodes.values()].filter((node) => isInView(node.pixel));
  const busy = [...lab.links.values()].filter((link) => isUsable(link) && ratesOf(link).some(Boolean));
  const thickness = Math.min(1, 0.45 + radius / 15);
  const { selected } = lab;

  strokeLinks(
    pen,
    path.filter((link) => lab.links.get(link.name) === link),
    PATH,
    14 * thickness,
  );
  if (selected?.ends) strokeLinks(pen, [selected], SELECTED, 20 * thickness);
  else if (selected) dot(pen, selected.pixel, radius + 7, SELECTED);
  const links = [...lab.links.values()];
  strokeLinks(pen, links.filter(isUsable), look.idle, 1.8 * thickness);
  strokeLinks(
    pen,
    links.filter((link) => link.blocked),
    look.idle,
    1.8 * thickness,
    [2, 4],
  );
  strokeLinks(
    pen,
    links.filter((link) => !link.blocked && !isUsable(link)),
    look.alarm,
    1.8 * thickness,
    [6, 5],
  );
  for (const link of busy) {
    const colour = look.load[Math.min(look.load.length - 1, Math.floor(loadOf(link) * look.load.length))];
    // From 1 kb/s to 10 Gb/s.
    const weight = Math.min(7, Math.max(0, Math.log10(Math.max(...ratesOf(link))) - 3));
    strokeLinks(pen, [link], colour, (2.5 + weight * 0.6) * thickness);
  }
  for (const node of nodes) drawNode(pen, node, look, radius);
  const mark = Math.max(4, radius / 2.5);
  for (const link of links) if (link.dropRate) dot(pen, pointsOf(link)[1], mark, look.alarm, "white");
  for (const { dropRate, pixel } of nodes) {
    if (dropRate) dot(pen, [pixel[0] + radius * 0.8, pixel[1] - radius * 0.8], mark, look.alarm, "white");
  }
  writeCaptions(pen, nodes, busy, selected, radius);
}

function strokeLinks(pen, links, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.beginPath();
  for (const link of links) {
    const [a, middle, b] = pointsOf(link);
    pen.moveTo(...a);
    if (link.bend) pen.lineTo(...middle);
    pen.lineTo(...b);
  }
  pen.stroke();
  pen.setLineDash([]);
}

function dot(pen, [x, y], radius, fill, rim) {
  Object.assign(pen, { fillStyle: fill, strokeStyle: rim ?? "transparent", lineWidth: 1.5 });
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

function drawNode(pen, node, look, radius) {
  const { fill, outline } = look.kinds[node.kind];
  if (!outlines.has(outline)) outlines.set(outline, new Path2D(outline));
  const isRunning = node.state === "running";
  pen.save();
  pen.transform(radius, 0, 0, radius, ...node.pixel);
  pen.fillStyle = isRunning ? fill : "white";
  pen.strokeStyle = isRunning ? INK : look.alarm;
  pen.lineWidth = Math.max(0.08, 0.6 / radius) * (isRunning ? 1 : 2);
  pen.fill(outlines.get(outline));
  pen.stroke(outlines.get(outline));
  pen.restore();
}

/** As many as have room, the most important first. Where nodes are crowded, each takes more. */
function writeCaptions(pen, nodes, busy, selected, radius) {
  const taken = new Set();
  const margin = radius < 5 ? 28 : 0;
  const claim = (x, half, top, bottom) => {
    const cells = [];
    for (let column = Math.floor((x - half) / CELL); column * CELL < x + half; column++) {
      for (let line = Math.floor(top / CELL); line * CELL < bottom; line++) {
        if (taken.has(column * 4096 + line)) return false;
        cells.push(column * 4096 + line);
      }
    }
    for (const cell of cells) taken.add(cell);
    return true;
  };
  if (!margin) for (const { pixel } of nodes) claim(pixel[0], radius / 2, pixel[1] - radius / 2, pixel[1]);
  const write = (text, [x, y], colour) => {
    if (!claim(x, text.length * 3.4 + margin, y - margin, y + 11 + margin)) return;
    Object.assign(pen, { fillStyle: colour, strokeStyle: "white", lineWidth: 3 });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  };
  const importance = (node) => (node === selected ? Infinity : node.links.length);
  for (const node of nodes.toSorted((a, b) => importance(b) - importance(a))) {
    const caption = node.label ?? node.name;
    const text = caption.length > LONGEST_CAPTION ? `${caption.slice(0, LONGEST_CAPTION - 1)}…` : caption;
    write(text, [node.pixel[0], node.pixel[1] + radius + 4], INK);
  }
  for (const link of busy) {
    const [a, [x, y], b] = pointsOf(link);
    if (Math.hypot(a[0] - b[0], a[1] - b[1]) > 80)
      write(rate(Math.max(...ratesOf(link))), [x, y - 22], "#1769aa");
  }
}
