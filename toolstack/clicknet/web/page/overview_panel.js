// What the side panel shows while nothing is selected.

import { html, row, setChildren } from "./dom.js";
import { rate } from "./format.js";
import { ratesOf } from "./lab.js";
import { dropTable, MOST_ROWS, selector } from "./panel_parts.js";

export function overviewPanel(lab) {
  const [failures, busiest, drops] = [html("div"), html("div"), html("div")];
  const load = (link) => Math.max(...ratesOf(link));
  return {
    parts: [
      html("p", { class: "quiet" }, "Select a node or a link."),
      failures,
      html("h3", {}, "Busiest links"),
      busiest,
      html("h3", {}, "Drops since the start"),
      drops,
    ],
    update() {
      const busy = [...lab.links.values()].filter(load).sort((a, b) => load(b) - load(a));
      const rows = busy.slice(0, MOST_ROWS).map((link) => row(selector(lab, link), rate(load(link))));
      const idle = html("p", { class: "quiet" }, "All are idle");
      setChildren(busiest, rows.length ? html("table", { class: "figures" }, ...rows) : idle);
      const place = (drop) => (lab.placeOf(drop) ? selector(lab, lab.placeOf(drop)) : drop.at);
      setChildren(drops, dropTable(lab.stats.drops, place));
      setChildren(
        failures,
        ...lab.stats.failures.map(({ node, cause }) => html("p", { class: "bad" }, `${node}: ${cause}`)),
      );
    },
  };
}
