"""A busy host can stall the emulated machine for so long that counts of timed traffic come out wrong."""

import functools
import warnings
from contextlib import contextmanager

# What the bounds in those tests leave room for.
LONGEST_STALL_US = 50_000
TRIES = 3


class Stalled(AssertionError):
    pass


@contextmanager
def minding_stalls(lab):
    """Ends `lab` afterwards. A failure is put down to a stall only if the lab itself reports one."""
    with lab:
        try:
            yield lab
        except AssertionError as failure:
            stall_us = lab.stats().lag_us.max
            if stall_us > LONGEST_STALL_US:
                raise Stalled(f"it failed, and packets ran up to {stall_us / 1000:.0f} ms late") from failure
            raise


def repeated_after_a_stall(test):
    """The last try's failure counts, whatever its cause."""

    @functools.wraps(test)
    def repeated(**fixtures):
        for _ in range(TRIES - 1):
            try:
                return test(**fixtures)
            except Stalled as stalled:
                warnings.warn(f"REPEATED {test.__name__}: {stalled}", stacklevel=1)
        return test(**fixtures)

    repeated.is_timed = True
    return repeated
