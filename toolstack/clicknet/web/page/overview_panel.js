// What the side panel shows while nothing is selected, and the tables that the other panels share.

import { button } from "./actions.js";
import { headings, html, row, setChildren } from "./dom.js";
import { rate, whole } from "./format.js";
import { ratesOf } from "./lab.js";

const MOST_ROWS = 10;

/** A link that selects a node or a link. */
export const selector = (lab, item) => button(item.name, () => lab.select(item), "link");

/** The most numerous drops. `where` gives the first cell of a drop's row. */
export function dropTable(drops, where) {
  if (!drops.length) return html("p", { class: "quiet" }, "None");
  const most = drops.toSorted((a, b) => b.packets - a.packets).slice(0, MOST_ROWS);
  const rows = most.map((drop) => row(where(drop), drop.reason, whole(drop.packets)));
  const rest = drops.length > MOST_ROWS && row(`and ${drops.length - MOST_ROWS} more`, "", "");
  return html("table", { class: "figures" }, headings("At", "Reason", "Packets"), ...rows, rest);
}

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
