// The page's copy of the lab: its nodes and links, their recent rates, and what is selected.

import { call } from "./actions.js";

const MOST_SAMPLES = 120;
// What a link's rate counts beside each frame.
const PREAMBLE_AND_GAP = 20;
export const WAYS = ["forward", "reverse"];

/** Fires `shape` when nodes, links or settings have changed, `sample` after each look at the counters, and `select`. */
export class Lab extends EventTarget {
  nodes = new Map();
  links = new Map();
  selected = null;
  #shown = "";

  on(type, listener) {
    this.addEventListener(type, listener);
  }

  select(item) {
    this.selected = item;
    this.dispatchEvent(new Event("select"));
  }

  /** Makes a call that changes the lab, and gives its result. */
  async change(name, parameters) {
    const outcome = await call(name, parameters);
    await this.readShape();
    return outcome;
  }

  /** A node or a link stays the same object for as long as it exists. */
  async readShape() {
    const { nodes, links, ...about } = await call("show");
    const text = JSON.stringify([nodes, links]);
    if (text === this.#shown) return;
    this.#shown = text;
    this.about = about;
    const earlierNodes = this.nodes;
    this.nodes = new Map(
      nodes.map((node) => [node.name, Object.assign(earlierNodes.get(node.name) ?? newItem(), node)]),
    );
    for (const node of this.nodes.values()) node.links = [];
    // Parallel links change their names when one is removed, but not their ports.
    const earlierLinks = new Map([...this.links.values()].map((link) => [link.endpoints.join(), link]));
    this.links = new Map();
    for (const shown of links) {
      const link = Object.assign(earlierLinks.get(shown.endpoints.join()) ?? newItem(), shown);
      link.ends = link.endpoints.map((end) => this.nodes.get(end.split(":")[0]));
      for (const node of link.ends) node.links.push(link);
      this.links.set(link.name, link);
    }
    const { selected } = this;
    if (selected && (selected.ends ? this.links : this.nodes).get(selected.name) !== selected)
      this.select(null);
    this.dispatchEvent(new Event("shape"));
  }

  async readCounters() {
    const stats = await call("stats");
    const seconds = stats.time_s - this.stats?.time_s;
    this.stats = stats;
    const items = [...this.nodes.values(), ...this.links.values()];
    for (const item of items) item.drops = [];
    for (const drop of stats.drops) this.placeOf(drop)?.drops.push(drop);
    // A virtual clock stands still between flows, and there is no rate without time.
    if (seconds !== 0) for (const item of items) countDrops(item, seconds);
    for (const counts of stats.links) {
      const link = this.links.get(counts.name);
      if (!link) continue;
      link.packets = WAYS.map((way) => counts[way].packets);
      if (seconds !== 0 || !link.samples.length) addSample(link, counts, stats.time_s, seconds);
    }
    this.dispatchEvent(new Event("sample"));
  }

  placeOf(drop) {
    return (!drop.element && this.links.get(drop.at)) || this.nodes.get(drop.at);
  }
}

/** Whether frames can cross it. */
export const isUsable = (link) =>
  link.state === "up" && !link.blocked && link.ends.every((node) => node.state === "running");

/** A link's latest bits per second, each way. */
export const ratesOf = (link) => link.samples.at(-1)?.bps ?? [0, 0];

const newItem = () => ({ drops: [], dropped: 0, dropRate: 0, packets: [0, 0], samples: [] });

function countDrops(item, seconds) {
  const dropped = item.drops.reduce((sum, drop) => sum + drop.packets, 0);
  item.dropRate = seconds ? Math.max(0, dropped - item.dropped) / seconds : 0;
  item.dropped = dropped;
}

function addSample(link, counts, time, seconds) {
  const bits = WAYS.map((way) => 8 * (counts[way].bytes + PREAMBLE_AND_GAP * counts[way].packets));
  const last = link.samples.at(-1);
  const bps = bits.map((now, way) => (last ? Math.max(0, now - last.bits[way]) / seconds : 0));
  link.samples.push({
    time,
    bits,
    bps,
    queued: WAYS.map((way) => counts.queued[way]),
    drops: [link.dropRate],
  });
  if (link.samples.length > MOST_SAMPLES) link.samples.shift();
}
