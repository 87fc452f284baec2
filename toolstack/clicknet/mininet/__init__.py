"""Mininet's `Topo`, so that a subclass of it ports by changing its import. See docs/mininet.md."""

from clicknet.mininet.classes import CPULimitedHost, Host, Node, OVSKernelSwitch, OVSSwitch, TCLink
from clicknet.mininet.topo import Topo

__all__ = ["CPULimitedHost", "Host", "Node", "OVSKernelSwitch", "OVSSwitch", "TCLink", "Topo"]
