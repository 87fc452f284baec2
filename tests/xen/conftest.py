# These run inside dom0. `test_in_the_lab.py` takes them there.
collect_ignore = ["dom0"]
