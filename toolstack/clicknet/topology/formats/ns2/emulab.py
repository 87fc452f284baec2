"""Emulab's tb-* commands that shape links and give addresses."""

import math
from ipaddress import IPv4Network

from clicknet.topology.formats.ns2.network import Cable, Lan, Network, Node
from clicknet.topology.formats.ns2.objects import Object
from clicknet.topology.formats.ns2.quantities import fraction


class Testbed(Object):
    """`tb-set-ip` is its method `set-ip`."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.script, "Testbed")
        self._network = network

    def call_other(self, name: str) -> None:
        self.script.omit(f"the command tb-{name[:40]}")

    def do_set_link_loss(self, link_or_node: str, *rest: str) -> None:
        if len(rest) not in (1, 2):
            raise ValueError("tb-set-link-loss takes a link or two nodes, and then the loss")
        cable = (
            self._network.way(link_or_node, rest[0]).cable
            if rest[1:]
            else self.script.find(link_or_node, Cable)
        )
        cable.do_plr(rest[-1])

    def do_set_link_simplex_params(
        self, link: str, source: str, delay: str, bandwidth: str, loss: str
    ) -> None:
        node, cable = self._end(source, link)
        cable.both_ways()[cable.ends.index(node)].shape(bandwidth, delay, loss)

    def do_set_lan_loss(self, lan: str, loss: str) -> None:
        # It is the loss from node to node, over two cables.
        for cable in self.script.find(lan, Lan).cables:
            cable.do_plr(repr(1 - math.sqrt(1 - fraction(loss))))

    def do_set_node_lan_delay(self, node: str, lan: str, delay: str) -> None:
        self._end(node, lan)[1].do_delay(delay)

    def do_set_node_lan_bandwidth(self, node: str, lan: str, bandwidth: str) -> None:
        self._end(node, lan)[1].do_bandwidth(bandwidth)

    def do_set_node_lan_loss(self, node: str, lan: str, loss: str) -> None:
        self._end(node, lan)[1].do_plr(loss)

    def do_set_node_lan_params(self, node: str, lan: str, delay: str, bandwidth: str, loss: str) -> None:
        self.do_set_lan_simplex_params(lan, node, *[delay, bandwidth, loss] * 2)

    def do_set_lan_simplex_params(self, lan: str, node: str, *delays_bandwidths_and_losses: str) -> None:
        if len(values := delays_bandwidths_and_losses) != 6:
            raise ValueError("give a delay, a bandwidth and a loss to the LAN, and the same from it")
        for way, (delay, bandwidth, loss) in zip(
            self._end(node, lan)[1].both_ways(), (values[:3], values[3:]), strict=True
        ):
            way.shape(bandwidth, delay, loss)

    def do_set_ip(self, node: str, address: str) -> None:
        found = self.script.find(node, Node)
        if len(found.cables) != 1:
            raise ValueError("tb-set-ip is for a node with one link; use tb-set-ip-link or tb-set-ip-lan")
        found.addresses[found.cables[0]] = address

    def do_set_ip_link(self, node: str, link: str, address: str) -> None:
        found, cable = self._end(node, link)
        found.addresses[cable] = address

    do_set_ip_lan = do_set_ip_link

    def do_set_ip_interface(self, node: str, neighbour: str, address: str) -> None:
        found, other = self.script.find(node, Node), self.script.find(neighbour, Node)
        lans = {end for cable in other.cables for end in cable.ends if isinstance(end, Lan)}
        towards = [cable for cable in found.cables if not {other, *lans}.isdisjoint(cable.ends)]
        if not towards:
            raise ValueError("the two nodes share no link or LAN")
        found.addresses[towards[0]] = address

    def do_set_netmask(self, link_or_lan: str, netmask: str) -> None:
        found = self.script.objects.get(link_or_lan)
        for cable in found.cables if isinstance(found, Lan) else [self.script.find(link_or_lan, Cable)]:
            cable.prefix_length = IPv4Network(f"0.0.0.0/{netmask}").prefixlen

    def _end(self, node: str, link_or_lan: str) -> tuple[Node, Cable]:
        """The node, and its cable that is the link or leads to the LAN."""
        found = self.script.find(node, Node)
        if isinstance(self.script.objects.get(link_or_lan), Lan):
            return found, self._network.way(node, link_or_lan).cable
        cable = self.script.find(link_or_lan, Cable)
        if found not in cable.ends:
            raise ValueError("the node is not on that link")
        return found, cable
