"""mininet_chain.py ROUTERS HOPS COUNT: builds a line of Linux routers between two hosts, and pings along it.

It prints the round trip of each reply, in milliseconds.
"""

import itertools
import os
import re
import resource
import sys

from mininet.net import Mininet


def address(link: int, end: int) -> str:
    return f"10.{link // 256}.{link % 256}.{end}"


def main(routers: int, hops: int, count: int) -> None:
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
        # Only the routes that the ping needs, and in one command.
        node.cmd(
            "echo 1 > /proc/sys/net/ipv4/ip_forward; echo 255 > /proc/sys/net/ipv4/ip_default_ttl;"
            f"ip route add default via {address(number, 2) if number <= routers else address(number - 1, 1)};"
            + (f"ip route add 10.0.0.0/24 via {address(number - 1, 1)}" if number > 1 else "")
        )
    output = nodes[0].cmd(f"ping -n -c {count} -i 0.005 -W 20 {address(hops - 1, 2)}")
    print(*re.findall(r"time=([0-9.]+) ms", output), flush=True)
    # The nodes end with this process's namespaces, much sooner than Mininet would stop them.
    os._exit(0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
