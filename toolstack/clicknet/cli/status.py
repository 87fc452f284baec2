"""Exit statuses."""

SUCCESS = 0
UNMET = 1
BAD_INPUT = 2
LAB_FAILED = 3
