"""A network emulator in which every node is a Click router.

What this module exports is the public API. Everything in the submodules may change.
"""

from clicknet.errors import ClicknetError, InputError, LabError
from clicknet.lab import Lab
from clicknet.topology import Topology

__all__ = ["ClicknetError", "InputError", "Lab", "LabError", "Topology"]
