"""Breaks the loops among switches, hubs and click nodes before any frame is sent."""

import heapq
from collections import defaultdict

from clicknet.plan.wiring import BRIDGE_KINDS, IP_KINDS, DisjointSets, Wiring


def blocked_links(wiring: Wiring) -> set[int]:
    """The links to keep out of use, so that each segment is a tree of least cost from its first switch.

    Only a switch or a hub can block a port. So links between click nodes always stay, and those with one
    click node stay unless they form a loop by themselves.
    """
    kinds = [node.kind for node in wiring.nodes]
    # By the number of their ends that can block.
    candidates: list[list[tuple[int, int, int]]] = [[], [], []]
    for link, ((a, _), (b, _)) in enumerate(wiring.ends):
        if kinds[a] not in IP_KINDS and kinds[b] not in IP_KINDS:
            candidates[(kinds[a] in BRIDGE_KINDS) + (kinds[b] in BRIDGE_KINDS)].append((link, a, b))

    clusters = DisjointSets(len(kinds))
    kept = {link for link, _, _ in candidates[0]}
    for link, a, b in candidates[0] + sorted(candidates[1], key=lambda each: wiring.links[each[0]].cost):
        if clusters.join(a, b):
            kept.add(link)

    neighbours: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for link, a, b in [each for each in candidates[0] + candidates[1] if each[0] in kept] + candidates[2]:
        neighbours[a].append((link, b))
        neighbours[b].append((link, a))

    reached: set[int] = set()
    entered_clusters: set[int] = set()
    for root in sorted(node for node in neighbours if kinds[node] in BRIDGE_KINDS):
        # As in 802.1D, a tie in cost goes to the earlier upstream switch, then to its earlier link.
        frontier = [(0, root, -1, root)]
        while frontier:
            cost, _, link, node = heapq.heappop(frontier)
            if node in reached or (link not in kept and clusters.find(node) in entered_clusters):
                continue
            reached.add(node)
            entered_clusters.add(clusters.find(node))
            if link >= 0:
                kept.add(link)
            for onward, neighbour in neighbours[node]:
                if neighbour not in reached:
                    heapq.heappush(frontier, (cost + wiring.links[onward].cost, node, onward, neighbour))
    return {link for link, _, _ in candidates[1] + candidates[2]} - kept
