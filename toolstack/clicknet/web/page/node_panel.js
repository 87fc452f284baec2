// The side panel for a node: its addresses, routes, drops and log, and what can be done to it.

import { button, call } from "./actions.js";
import { ClickGraph } from "./click_graph.js";
import { byId, html, row, setChildren, setText } from "./dom.js";
import { dropTable, selector } from "./panel_parts.js";

export function nodePanel(lab, node) {
  const [label, state, interfaces] = [html("p"), html("p", { class: "bad" }), html("table")];
  const [tables, drops, log, element] = [
    html("div"),
    html("div"),
    html("pre", { "aria-label": "Log" }),
    html("div"),
  ];
  const graph = new ClickGraph(node, element);
  const power = button("Stop", () =>
    lab.change("power", { node: node.name, is_on: node.state !== "running" }),
  );
  const asEnd = (text, field) =>
    button(text, () => void (byId("traffic").elements[field].value = node.name), "link");

  // Unlike the rest they are read only when asked for, since a router's table may be long.
  async function readTables() {
    const read = node.state === "running" ? await call("tables", { node: node.name }) : {};
    const titled = ([title, text]) => [
      html("h3", {}, `${title} `, button("read again", readTables, "link")),
      html("pre", { "aria-label": title }, text || "Empty"),
    ];
    tables.replaceChildren(...Object.entries(read).flatMap(titled));
  }
  let tablesAreOf;

  return {
    parts: [
      html("h2", {}, node.name),
      label,
      html("p", { class: "quiet" }, node.backend === "xen" ? `${node.kind}, a Xen guest` : node.kind),
      state,
      html(
        "div",
        { class: "row" },
        button("Click graph", () => graph.open()),
        power,
        button("Remove", () => lab.change("remove_node", { name: node.name })),
      ),
      html("p", {}, "Send traffic ", asEnd("from here", "source"), " or ", asEnd("to here", "to")),
      element,
      html("h3", {}, "Interfaces"),
      interfaces,
      tables,
      html("h3", {}, "Drops since the start"),
      drops,
      html("h3", {}, "Log"),
      log,
    ],
    async update() {
      const failure = lab.stats.failures.find((one) => one.node === node.name);
      setText(label, node.label ?? "");
      setText(state, failure?.cause ?? (node.state === "running" ? "" : `It is ${node.state}.`));
      setText(power, node.state === "running" ? "Stop" : "Start");
      setChildren(interfaces, ...node.interfaces.map((one) => interfaceRow(lab, node, one)));
      setChildren(
        drops,
        dropTable(node.drops, (drop) => drop.element ?? drop.at),
      );
      const lines = await call("log", { node: node.name });
      setText(log, lines.map((line) => `${line.time_s.toFixed(3)} ${line.text}`).join("\n") || "Empty");
      // They are new whenever anything in the lab's shape is.
      if (tablesAreOf !== node.interfaces) {
        tablesAreOf = node.interfaces;
        await readTables();
      }
      await graph.update();
    },
    close: () => graph.close(),
  };
}

function interfaceRow(lab, node, { name, mac, addresses, addresses6 = [] }) {
  const link = node.links.find((one) => one.endpoints.includes(`${node.name}:${name}`));
  const lines = [...addresses, ...addresses6].map((address) => html("div", {}, address));
  return row(
    name,
    html("div", {}, ...lines, html("div", { class: "quiet" }, mac)),
    link ? selector(lab, link) : "",
  );
}
