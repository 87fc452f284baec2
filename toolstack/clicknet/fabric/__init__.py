"""The local back end: starts a `clicknetd` for each lab, finds those that run, and talks to them."""
