"""Describes a network without running it: from a topology file, a graph file, a generator or Python."""

from clicknet.topology.api import Topology

__all__ = ["Topology"]
