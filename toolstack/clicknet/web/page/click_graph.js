// A node's Click graph, over the map, with live counters and the handlers of the element that is selected.

import { button, call, onSubmit } from "./actions.js";
import { byId, html, setText } from "./dom.js";
import { whole } from "./format.js";

const ZOOM_STEP = 1.3;
// A graph starts as large as fits, but no smaller than can be read.
const LEAST_FIRST_ZOOM = 0.7;

export class ClickGraph {
  #sheet = byId("click-graph");
  // For each element that has any: the `text` that shows its counters, and their `handlers`.
  #counters = [];

  /** An element's handlers are shown in `details`. */
  constructor(node, details) {
    Object.assign(this, { node, details });
  }

  async open() {
    const { svg, elements } = await call("click_graph", { node: this.node.name });
    const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
    const { width, height } = picture.viewBox.baseVal;
    let zoom = Math.min(1, Math.max(LEAST_FIRST_ZOOM, byId("map").clientWidth / width));
    const zoomBy = (factor) => {
      zoom *= factor;
      picture.setAttribute("width", width * zoom);
      picture.setAttribute("height", height * zoom);
    };
    zoomBy(1);
    const boxes = [...picture.querySelectorAll("[data-element]")];
    this.#counters = [];
    for (const box of boxes) {
      const name = box.dataset.element;
      const { counters } = elements[name];
      if (counters.length) this.#counters.push({ name, counters, text: box.querySelector(".counter") });
      box.addEventListener("click", () => {
        for (const other of boxes) other.setAttribute("aria-current", other === box);
        this.#showElement(name, elements[name]);
      });
    }
    this.#sheet.replaceChildren(
      html(
        "div",
        { class: "row" },
        html("h2", {}, `Inside ${this.node.name}`),
        button("Zoom out", () => zoomBy(1 / ZOOM_STEP)),
        button("Zoom in", () => zoomBy(ZOOM_STEP)),
        button("Back to the map", () => this.close()),
      ),
      html("div", { class: "sheet" }, picture),
    );
    this.#sheet.hidden = false;
    this.details.replaceChildren(html("p", { class: "quiet" }, "Select an element for its handlers."));
    await this.update();
  }

  close() {
    this.#sheet.hidden = true;
    this.#counters = [];
    this.details.replaceChildren();
  }

  async update() {
    if (this.node.state !== "running") return this.close();
    const shown = this.#counters;
    if (!shown.length) return;
    const handlers = shown.flatMap(({ name, counters }) => counters.map((counter) => `${name}.${counter}`));
    const values = await call("read", { node: this.node.name, handlers }).catch(() => null);
    if (shown !== this.#counters) return;
    // An element is gone, so the node has a new configuration.
    if (!values) {
      this.#counters = [];
      return this.open();
    }
    for (const { counters, text } of shown) {
      const figures = counters.map((counter) => [counter, Number(values.shift())]);
      const news = figures.filter(([counter, value]) => value || counter !== "drops");
      setText(text, news.map(([counter, value]) => `${counter} ${whole(value)}`).join(", "));
    }
  }

  #showElement(name, element) {
    const forms = Object.entries(element.handlers)
      .filter(([handler]) => !["name", "class", "handlers"].includes(handler))
      .map(([handler, modes]) => this.#handlerForm(`${name}.${handler}`, handler, modes));
    this.details.replaceChildren(
      html("h3", {}, name),
      html("pre", {}, `${element.class}(${element.config})`),
      ...forms,
    );
  }

  #handlerForm(handler, title, modes) {
    const node = this.node.name;
    const [input, output] = [
      html("input", { name: "value", "aria-label": "Value or parameter" }),
      html("pre", { hidden: "" }),
    ];
    const show = (text) => void Object.assign(output, { textContent: text || "Empty", hidden: false });
    const read = async () =>
      show((await call("read", { node, handlers: [`${handler} ${input.value}`.trim()] }))[0]);
    const write = async () => {
      await call("write", { node, handler, value: input.value });
      form.reset();
      show("Written");
    };
    const buttons = [
      modes.includes("r") && button("Read", read),
      modes.includes("w") && button("Write", write),
    ];
    const form = html(
      "form",
      { class: "handler", "aria-label": title, autocomplete: "off" },
      html("div", {}, html("span", {}, title), input, ...buttons),
      output,
    );
    return onSubmit(form, modes.includes("w") ? write : read);
  }
}
