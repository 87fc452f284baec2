"""The planner: from a `Topology` to everything that a back end needs to start it."""

from clicknet.plan.planner import make_plan
from clicknet.plan.schema import Plan
from clicknet.plan.traffic import TrafficResolver

__all__ = ["Plan", "TrafficResolver", "make_plan"]
