"""Exit statuses."""

from clicknet.results import Result

SUCCESS = 0
UNMET = 1
BAD_INPUT = 2
LAB_FAILED = 3


def of_run(result: Result) -> int:
    if result.failures or any(event.error for event in result.events):
        return LAB_FAILED
    return SUCCESS if result.ok else UNMET
