"""docs/own-element.md, step by step. `tests/xen` runs the same element in a unikernel."""

import shutil

import pytest

from clicknet.cli import main


def test_the_unit_test_passes_and_the_manual_has_the_element(tutorial):
    assert "only_packets_with_enough_time_pass ... ok" in tutorial.output
    assert "MinTTL([LEAST])\n\nPasses IP packets with enough time to live." in tutorial.output


def test_the_lab_runs_it(tutorial):
    assert "too_far" in tutorial.follow("clicknet run")


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_in_it(tutorial):
    output = tutorial.follow("gdb")
    assert "if ttl >= self.least.get()" in output and "$1 = 42" in output and "value: 64" in output


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no such file"),
        ({"Cargo.toml": "[package]\nname = 'a'\n", "src/main.rs": ""}, "not that of a library"),
        ({"Cargo.toml": "[package]\nname = 'a'\n", "src/lib.rs": ""}, "does not depend on clicknet-click"),
    ],
)
def test_a_folder_that_will_not_do_is_explained(write, capsys, files, message):
    for name, text in files.items():
        write(text, name)
    assert main(["build", "."]) == 2
    error = capsys.readouterr().err
    assert error.startswith("Cargo.toml: ") and message in error
