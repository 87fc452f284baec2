// The side panel for a link: its charts, its settings, and what can be done to it.

import { button, onSubmit, request } from "./actions.js";
import { chart } from "./chart.js";
import { headings, html, row, setChildren, setText } from "./dom.js";
import { amount, rate } from "./format.js";
import { WAYS } from "./lab.js";
import { dropTable, selector } from "./panel_parts.js";

// Each with what holds when it is not given.
const USUAL_SETTINGS = {
  rate: "unlimited",
  delay: "0s",
  jitter: "0s",
  loss: "0%",
  queue: "1000",
  qdisc: "fifo",
};
const RARE_SETTINGS = {
  distribution: "uniform",
  burst_loss: "0%",
  ber: "0",
  duplicate: "0%",
  reorder: "0%",
  corrupt: "0%",
  phantom: "none",
  trace: "none",
  mtu: "1500",
};

export function linkPanel(lab, link) {
  const [title, state, charts, drops] = [html("h2"), html("p", { class: "bad" }), html("div"), html("div")];
  const set = (settings) => lab.change("set_link", { name: link.name, settings });
  const cut = button("Cut", () => set({ state: link.state === "up" ? "down" : "up" }));
  const settings = settingsForm(link, set);
  const [a, b] = link.ends;
  const [portA, portB] = link.endpoints.map((end) => end.split(":")[1]);
  return {
    parts: [
      title,
      html("p", {}, selector(lab, a), ` ${portA} to `, selector(lab, b), ` ${portB}`),
      state,
      html(
        "div",
        { class: "row" },
        cut,
        button("Remove", () => lab.change("remove_link", { name: link.name })),
      ),
      html("div", { class: "row" }, ...directions(link)),
      charts,
      html("h3", {}, "Settings"),
      settings.form,
      html("h3", {}, "Capture"),
      captureForm(link),
      html("h3", {}, "Drops since the start"),
      drops,
    ],
    update() {
      setText(title, link.name);
      setText(
        state,
        link.state === "down" ? "It is down." : link.blocked ? "It is blocked, to cut a loop." : "",
      );
      setText(cut, link.state === "up" ? "Cut" : "Restore");
      charts.replaceChildren(
        chart("Rate", link.samples, "bps", WAYS, rate, Math.max(1000, ...link.rates)),
        chart("Queue", link.samples, "queued", WAYS, amount, 10),
        chart("Drops a second", link.samples, "drops", ["bad"], amount, 10),
      );
      setChildren(
        drops,
        dropTable(link.drops, (drop) => drop.at),
      );
      settings.update();
    },
  };
}

const directions = ({ ends }) =>
  WAYS.map((way, from) => html("span", { class: way }, `${ends[from].name} → ${ends[1 - from].name}`));

/** A setting with options is a mapping, which is shown and typed as JSON. */
const asText = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value ?? ""));

function fromText(text) {
  try {
    return text.startsWith("{") ? JSON.parse(text) : text || 0;
  } catch {
    throw new Error(`${text} is not JSON; write it like {"type": "codel", "target": "2ms"}`);
  }
}

function settingsForm(link, set) {
  const field = (key, way, placeholder) =>
    html("input", { name: `${way}.${key}`, placeholder, "aria-label": `${way} ${key}` });
  const rows = (settings) =>
    Object.entries(settings).map(([key, usual]) => row(key, ...WAYS.map((way) => field(key, way, usual))));
  const form = html(
    "form",
    { "aria-label": "Settings", autocomplete: "off" },
    html("table", {}, headings("", ...directions(link)), ...rows(USUAL_SETTINGS)),
    html("details", {}, html("summary", {}, "More"), html("table", {}, ...rows(RARE_SETTINGS))),
    html("div", { class: "row" }, html("button", { class: "main" }, "Apply")),
  );
  const keys = Object.keys({ ...USUAL_SETTINGS, ...RARE_SETTINGS });
  const inputs = (key) => WAYS.map((way) => form.elements[`${way}.${key}`]);
  const isEdited = (input) => input.value !== input.defaultValue;

  for (const [forward, reverse] of keys.map(inputs)) {
    // The two directions move together until they are made to differ.
    let wereEqual;
    forward.addEventListener("beforeinput", () => (wereEqual = forward.value === reverse.value));
    forward.addEventListener("input", () => wereEqual && (reverse.value = forward.value));
  }
  const update = () => {
    for (const key of keys) {
      inputs(key).forEach((input, way) => (input.defaultValue = asText(link.settings[WAYS[way]][key])));
    }
  };
  onSubmit(form, async () => {
    const edited = keys.filter((key) => inputs(key).some(isEdited));
    const of = (way) =>
      Object.fromEntries(edited.map((key) => [key, fromText(inputs(key)[way].value.trim())]));
    await set({ ...of(0), reverse: of(1) });
    form.reset();
  });
  return { form, update };
}

function captureForm(link) {
  const seconds = html("input", {
    name: "seconds",
    type: "number",
    value: 5,
    min: 0.1,
    max: 60,
    step: "any",
    required: "",
  });
  const form = html(
    "form",
    { class: "row" },
    html("label", {}, "The next ", seconds, " s"),
    html("button", {}, "Download pcap"),
  );
  return onSubmit(form, async ({ seconds }) => {
    const response = await request(`capture?${new URLSearchParams({ link: link.name, seconds })}`);
    const href = URL.createObjectURL(await response.blob());
    html("a", { href, download: `${link.name.replace(/[^\w]+/g, "-")}.pcap` }).click();
    URL.revokeObjectURL(href);
  });
}
