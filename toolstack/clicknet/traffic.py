"""Test traffic: what a topology file's `traffic` lists, and what is asked for on demand."""

from clicknet.topology.traffic import Traffic, read_traffic

__all__ = ["Traffic", "read_traffic"]
