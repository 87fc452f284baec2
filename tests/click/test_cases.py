"""Configurations with what Click 2.1 gives for them: those in `cases/` and in ../shared/click-cases."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
FOLDERS = (HERE / "cases", HERE.parents[2] / "shared" / "click-cases")


def cases(suffix):
    answers = sorted(path for folder in FOLDERS for path in folder.glob(f"*{suffix}"))
    return pytest.mark.parametrize("answer", answers, ids=lambda path: path.stem)


@cases(".out")
def test_the_output_is_clicks(click, answer):
    ended = click("--simtime", answer.with_suffix(".click").name, cwd=answer.parent)
    assert ended.stdout == answer.read_text(errors="replace")


@cases(".err")
def test_a_fault_is_found_where_click_finds_it(click, answer):
    ended = click("--simtime", answer.with_suffix(".click").name, cwd=answer.parent, status=1)
    assert ended.stderr.startswith(re.match(r"\S+:\d+:", answer.read_text())[0])
