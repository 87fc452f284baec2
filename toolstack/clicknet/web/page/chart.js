// A small chart of a link's recent samples.

import { html, svg } from "./dom.js";
import { micros } from "./format.js";

const WIDTH = 300;
const HEIGHT = 58;
const MARGIN = 3;

/** Plots the values under `key` in each sample, as one line for each of `classes`. The scale reaches `least` at least. */
export function chart(title, samples, key, classes, format, least) {
  const start = samples[0]?.time ?? 0;
  const seconds = (samples.at(-1)?.time ?? 0) - start;
  const top = Math.max(least, ...samples.flatMap((sample) => sample[key]));
  const point = (sample, line) =>
    `${((sample.time - start) / (seconds || 1)) * WIDTH},${HEIGHT - MARGIN - (sample[key][line] / top) * (HEIGHT - 2 * MARGIN)}`;
  const latest = classes.map((name, line) =>
    html("span", { class: name }, format(samples.at(-1)?.[key][line] ?? 0)),
  );
  const lines = classes.map((name, line) =>
    svg("polyline", { class: name, points: samples.map((sample) => point(sample, line)).join(" ") }),
  );
  return html(
    "div",
    { class: "chart", role: "figure", "aria-label": title },
    html("h3", {}, title, ...latest),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}` },
      ...lines.reverse(),
      svg("text", { x: 4, y: 14 }, format(top)),
      svg("text", { x: 4, y: HEIGHT - 7 }, `${micros(Math.round(seconds * 10) * 1e5)} ago`),
    ),
  );
}
