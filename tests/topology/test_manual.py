"""The examples in docs/topology.md work."""

import re
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "topology.md"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_file(plan):
    result = plan(example("yaml"))
    assert (len(result["nodes"]), len(result["links"])) == (8, 8)
    assert result["links"][-1]["ways"][0] == {"rate_bps": 10**8, "delay_ns": 20_000_000}
