// Starts pings, traceroutes and flows, and lists them with their paths and results.

import { button, onSubmit } from "./actions.js";
import { byId, html, setText, showFieldsFor } from "./dom.js";
import { counted, micros, percent, rate } from "./format.js";
import { countsOf, findPath } from "./path.js";

// Traffic that is under way is drawn on the links that it has used this lately, so that it is seen to move.
const RECENT_SECONDS = 1;
const MOST_NAMES = 9;

export function setUpTraffic(lab, map) {
  const form = byId("traffic");
  const flows = new Set();
  let current = null;

  const show = (flow) => {
    current = flow;
    for (const one of flows) one.element.setAttribute("aria-current", one === flow);
    map.showPath(flow?.path.links ?? []);
  };
  const remove = (flow) => {
    flows.delete(flow);
    flow.element.remove();
    if (flow === current) show(null);
  };

  showFieldsFor(form.elements.type);
  onSubmit(form, async (entry) => {
    await lab.readCounters();
    const flow = new Flow(lab, entry, show, remove);
    flows.add(flow);
    byId("flows").prepend(flow.element);
    show(flow);
  });
  lab.on("sample", () => {
    for (const flow of flows) flow.follow();
    show(current);
  });
}

class Flow {
  path = { links: [], nodes: [] };
  #isPlaying = true;
  #route = html("p", { class: "quiet" });
  #outcome = html("p", {}, "running");

  constructor(lab, entry, show, remove) {
    Object.assign(this, { lab, entry, looks: [lookAt(lab)] });
    const socket = new WebSocket(new URL("traffic", location.href).href.replace("http", "ws"));
    const stop = button(
      "Stop",
      () => (socket.readyState === WebSocket.CLOSED ? remove(this) : socket.close()),
      "link",
    );
    const title = button(`${entry.type} ${entry.source} → ${entry.to}`, () => show(this), "link");
    this.element = html("li", {}, title, stop, this.#route, this.#outcome);
    let reply = {};
    socket.onopen = () => socket.send(JSON.stringify(entry));
    socket.onmessage = (event) => {
      reply = JSON.parse(event.data);
      socket.close();
    };
    socket.onclose = async () => {
      stop.textContent = "Clear";
      // Its last packets may have crossed since the counters were read.
      await lab.readCounters().catch(() => {});
      this.#isPlaying = false;
      this.#outcome.textContent = reply.error ?? (reply.result ? describe(reply.result) : "stopped");
      this.#outcome.classList.toggle(
        "bad",
        Boolean(reply.error || reply.result?.overloaded || reply.result?.loss),
      );
    };
  }

  follow() {
    const { lab, entry, looks } = this;
    const source = lab.nodes.get(entry.source);
    if (!this.#isPlaying || !source) return;
    while (looks[1]?.time <= lab.stats.time_s - RECENT_SECONDS) looks.shift();
    if (looks.at(-1).time < lab.stats.time_s) looks.push(lookAt(lab));
    const path = findPath(source, lab.nodes.get(entry.to) ?? ownerOf(lab, entry.to), looks[0].counts);
    // A pause in the traffic is no news.
    if (!path.links.length) return;
    this.path = path;
    const names = path.nodes.map((node) => node.name);
    if (names.length > MOST_NAMES) names.splice(4, names.length - 8, `(${names.length - 8} more)`);
    setText(this.#route, names.join(" > ") + (path.arrives ? "" : ", and no farther"));
  }
}

const lookAt = (lab) => ({ time: lab.stats.time_s, counts: countsOf(lab) });

function ownerOf(lab, address) {
  const addressesOf = (node) =>
    node.interfaces.flatMap((one) => [...one.addresses, ...(one.addresses6 ?? [])]);
  return [...lab.nodes.values()].find((node) =>
    addressesOf(node).some((own) => own.startsWith(`${address}/`)),
  );
}

function describe(result) {
  const bps = result.goodput_bps ?? result.bps;
  const hops = result.hops?.map(
    (hop, index) =>
      `${index + 1}. ${hop.address ? `${hop.node ?? hop.address} ${micros(hop.latency_us)}` : "no answer"}`,
  );
  const figures = [
    // A source that has failed cannot say what it sent.
    result.sent !== null && `${counted(result.sent, "packet")}, ${percent(result.loss ?? 0)} lost`,
    bps != null && rate(bps),
    result.latency_us?.mean != null && `latency ${micros(result.latency_us.mean)}`,
  ];
  const faults = result.failed.map((failure) => `${failure.field}: ${failure.actual}`);
  return [result.overloaded && "OVERLOADED", ...(hops ?? figures), ...faults].filter(Boolean).join("\n");
}
