"""The fixture `clicknet_lab`, in a user's own tests."""

import re
import subprocess
import sys

import pytest


@pytest.fixture
def users_pytest(write, run_dir):
    def users_pytest(text):
        write(text, "project/test_own.py")
        command = [sys.executable, "-m", "pytest", "-p", "pytest_clicknet", "--disable-plugin-autoload"]
        return subprocess.run([*command, "project"], capture_output=True, text=True, timeout=120).stdout

    return users_pytest


def test_the_manuals_example_passes(checkout, users_pytest):
    page = (checkout / "docs/tools.md").read_text(encoding="utf-8")
    assert " 1 passed" in users_pytest(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])


def test_labs_end_with_their_tests_and_a_failure_shows_the_drops(users_pytest, write):
    write("params: {LOSS: 0%}\nbase: chain,1\nlinks: [{link: h1 -- r1, loss: $LOSS}]", "project/lab.yaml")
    output = users_pytest("""
        import os, sys
        import pytest

        def test_nothing_is_imported_until_it_is_used():
            assert "clicknet" not in sys.modules

        def test_that_fails(clicknet_lab):
            clicknet_lab("chain,1", clock="real")
            assert clicknet_lab("lab.yaml", {"LOSS": "100%"}).ping("h1", "h2").received == 3

        def test_that_ends_its_own(clicknet_lab):
            from clicknet import Topology

            with clicknet_lab(Topology.load("ring,3"), seed=7) as lab:
                assert (lab.show().clock, lab.show().seed) == ("virtual", 7)
            with pytest.raises(TypeError, match="detached"):
                clicknet_lab("ring,3", detached=True)

        def test_no_lab_is_left():
            assert os.listdir(os.environ["CLICKNET_RUN_DIR"]) == []
    """)
    assert " 1 failed, 3 passed in " in output
    assert re.search(r"Captured lab lab teardown -+\nDROPPED AT.*\nh1 -- r1 +loss +3\n", output)
