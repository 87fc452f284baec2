// Puts the page together, and keeps it up to date.

import { call, notify, onSubmit } from "./actions.js";
import { byId, html, setChildren, setText, showFieldsFor } from "./dom.js";
import { counted } from "./format.js";
import { Lab } from "./lab.js";
import { linkPanel } from "./link_panel.js";
import { TopologyMap } from "./map.js";
import { nodePanel } from "./node_panel.js";
import { overviewPanel } from "./overview_panel.js";
import { legend } from "./paint.js";
import { setUpTraffic } from "./traffic.js";

const COUNTERS_MS = 500;
const SHAPE_MS = 2000;
// A large lab is asked less often, so that answering takes no more than this share of the time.
const MOST_SHARE = 0.1;

function setUpHeader(lab, map) {
  lab.on("shape", () => {
    document.title = `${lab.about.lab} - clicknet`;
    setText(byId("lab-name"), lab.about.lab);
    byId("save").elements.path.defaultValue = `${lab.about.lab}-edited.yaml`;
    const options = (items) => [...items.keys()].map((value) => html("option", { value }));
    setChildren(byId("node-names"), ...options(lab.nodes));
    setChildren(byId("names"), ...options(lab.nodes), ...options(lab.links));
  });
  lab.on("sample", () => {
    const size = `${counted(lab.nodes.size, "node")}, ${counted(lab.links.size, "link")}`;
    const time = `${lab.stats.time_s.toFixed(1)} s on the ${lab.about.clock} clock`;
    setText(byId("lab-facts"), [size, lab.about.backend, time].join(" · "));
    byId("overloaded").hidden = !lab.stats.overloaded;
  });
  onSubmit(byId("find"), ({ name = "" }) => {
    const items = [...lab.nodes.values(), ...lab.links.values()];
    const resembles = (item) =>
      `${item.name}\n${item.label ?? ""}`.toLowerCase().includes(name.toLowerCase());
    const found = items.find((item) => item.name === name) ?? items.find(resembles);
    if (!found) throw new Error(`There is no node or link like ${name}.`);
    lab.select(found);
    map.centreOn(found);
  });
  onSubmit(byId("save"), async ({ path }) => {
    const save = (replace) => call("save", { path, replace });
    const saved = (await save(false)) ?? (confirm(`Replace ${path}?`) && (await save(true)));
    return saved && `Saved as ${saved}`;
  });
}

function setUpEditing(lab) {
  const [nodeForm, linkForm] = [byId("add-node"), byId("add-link")];
  showFieldsFor(nodeForm.elements.kind);
  onSubmit(nodeForm, async ({ name, neighbours = "", ...keys }) => {
    await lab.change("add_node", { name, keys, neighbours: neighbours.match(/[^\s,]+/g) ?? [] });
    nodeForm.elements.name.value = "";
    lab.select(lab.nodes.get(name) ?? null);
  });
  onSubmit(linkForm, async (ends) => {
    await lab.change("add_link", ends);
    linkForm.reset();
  });
}

function setUpPanel(lab) {
  let panel;
  let isUpdating = false;
  const open = () => {
    const { selected } = lab;
    panel?.close?.();
    panel = (selected ? (selected.ends ? linkPanel : nodePanel) : overviewPanel)(lab, selected);
    byId("panel").replaceChildren(...panel.parts);
    byId("panel").scrollTop = 0;
    isUpdating = false;
    update();
  };
  const update = async () => {
    if (isUpdating) return;
    const updated = panel;
    isUpdating = true;
    try {
      await updated.update();
    } catch (error) {
      // Its node may have been removed meanwhile.
      await lab.readShape().catch(() => {});
      if (updated === panel) notify(error.message, true);
    }
    if (updated === panel) isUpdating = false;
  };
  lab.on("select", open);
  lab.on("shape", update);
  lab.on("sample", update);
  open();
}

/** It rests while the page is hidden, and ends with the first fault. */
async function keepReading(read, leastMs) {
  for (let took = 0; ;) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(leastMs, took / MOST_SHARE)));
    await new Promise(requestAnimationFrame);
    const started = performance.now();
    await read();
    took = performance.now() - started;
  }
}

async function main() {
  const [lab, look] = [new Lab(), await call("look")];
  const map = new TopologyMap(byId("map"), lab, look);
  byId("legend").append(...legend(look));
  byId("fit").addEventListener("click", () => map.fit());
  setUpHeader(lab, map);
  setUpEditing(lab);
  setUpTraffic(lab, map);
  await lab.readShape();
  await lab.readCounters();
  setUpPanel(lab);
  await Promise.all([
    keepReading(() => lab.readCounters(), COUNTERS_MS),
    keepReading(() => lab.readShape(), SHAPE_MS),
  ]);
}

main().catch((error) => notify(error.message, true));
