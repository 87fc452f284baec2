// The way that traffic takes, from the links that have carried packets. So it holds for any routing, and through switches.

const ENDPOINT_KINDS = ["host", "external"];

/** How many packets each link has carried so far, each way. */
export const countsOf = (lab) => new Map([...lab.links.values()].map((link) => [link, link.packets]));

/**
 * The cheapest way from `source` to `target` over the links that have carried packets that way since the counts `before`.
 * If there is none, it leads as far as packets got. Gives its `links`, its `nodes`, and whether it `arrives`.
 */
export function findPath(source, target, before) {
  const reached = new Map([[source, { cost: 0 }]]);
  const frontier = new Set([source]);
  let node = null;
  while (frontier.size && node !== target) {
    node = [...frontier].reduce((a, b) => (reached.get(b).cost < reached.get(a).cost ? b : a));
    frontier.delete(node);
    if (node !== source && ENDPOINT_KINDS.includes(node.kind)) continue;
    for (const link of node.links) {
      const way = link.ends.indexOf(node);
      const next = link.ends[1 - way];
      const cost = reached.get(node).cost + link.cost;
      const hasCarried = link.packets[way] > (before.get(link)?.[way] ?? 0);
      if (cost < (reached.get(next)?.cost ?? Infinity) && hasCarried) {
        reached.set(next, { cost, link, from: node });
        frontier.add(next);
      }
    }
  }
  const path = { links: [], nodes: [node], arrives: node === target };
  for (let step = reached.get(node); step.link; step = reached.get(step.from)) {
    path.links.unshift(step.link);
    path.nodes.unshift(step.from);
  }
  return path;
}
