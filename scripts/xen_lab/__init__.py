"""Real Xen under QEMU's software emulation, with a dom0 that lives in memory."""


class LabUnavailable(Exception):
    """The emulated machine could not be built, or did not run the command to its end."""
