"""Every example lab meets its expectations, and the manual's programs run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("example", sorted(ROOT.glob("topologies/*.yaml")), ids=lambda path: path.stem)
def test_an_example_meets_its_expectations(clicknet, example):
    shorter = ["--set", "DURATION=50ms"] if "$DURATION" in example.read_text() else []
    clock = "real" if "type: exec" in example.read_text() else "virtual"
    result = clicknet.json("run", example, "--clock", clock, *shorter)
    assert "expect" in example.read_text()
    assert result["ok"] and result["traffic"]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_in_the_manual_runs(page, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topologies").symlink_to(ROOT / "topologies")
    program = "".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))
    assert "print" in program
    exec(program, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", program)
