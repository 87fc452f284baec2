// What the side panels share.

import { button } from "./actions.js";
import { headings, html, row } from "./dom.js";
import { whole } from "./format.js";

export const MOST_ROWS = 10;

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
