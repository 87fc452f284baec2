"""Describes a network without running it: from a topology file, a graph file, a generator or Python."""

from clicknet.topology.api import Topology
from clicknet.topology.link_settings import read_link_settings

__all__ = ["Topology", "read_link_settings"]
