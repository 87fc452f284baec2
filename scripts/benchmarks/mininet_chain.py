"""Builds a line of Linux routers between two hosts, and prints one line.

mininet_chain.py ROUTERS ping HOPS COUNT   the round trip of each reply, in milliseconds
mininet_chain.py ROUTERS tcp CLIENT        the output of that iperf3 command, in packets of a wire's size
"""

import itertools
import os
import re
import resource
import sys
from typing import Any

from mininet.net import Mininet


def address(link: int, end: int) -> str:
    return f"10.{link // 256}.{link % 256}.{end}"


def build(routers: int) -> list[Any]:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Or else it would change the machine's kernel settings.
    Mininet.inited = True
    net = Mininet(controller=None)
    nodes = [net.addHost(f"n{number}", ip=None) for number in range(routers + 2)]
    for link, (left, right) in enumerate(itertools.pairwise(nodes)):
        net.addLink(
            left, right, params1={"ip": f"{address(link, 1)}/24"}, params2={"ip": f"{address(link, 2)}/24"}
        )
    for number, node in enumerate(nodes):
        # Only the routes that the traffic needs, and in one command.
        node.cmd(
            "echo 1 > /proc/sys/net/ipv4/ip_forward; echo 255 > /proc/sys/net/ipv4/ip_default_ttl;"
            f"ip route add default via {address(number, 2) if number <= routers else address(number - 1, 1)};"
            + (f"ip route add 10.0.0.0/24 via {address(number - 1, 1)}" if number > 1 else "")
        )
    return nodes


def ping(nodes: list[Any], hops: str, count: str) -> str:
    output = nodes[0].cmd(f"ping -n -c {count} -i 0.005 -W 20 {address(int(hops) - 1, 2)}")
    return " ".join(re.findall(r"time=([0-9.]+) ms", output))


def tcp(nodes: list[Any], client: str) -> str:
    for node in nodes:
        for name in node.intfNames():
            node.cmd(f"ethtool --offload {name} tso off gso off gro off")
    nodes[-1].cmd("iperf3 --server --daemon; until ss -ltn | grep -q :5201; do sleep 0.05; done")
    return " ".join(nodes[0].cmd(f"{client} {address(len(nodes) - 2, 2)}").split())


if __name__ == "__main__":
    _, routers, task, *arguments = sys.argv
    nodes = build(int(routers))
    print(ping(nodes, *arguments) if task == "ping" else tcp(nodes, *arguments), flush=True)
    # The nodes end with this process's namespaces, much sooner than Mininet would stop them.
    os._exit(0)
