"""The files that commands write, and those that they must leave alone."""

import csv
import os
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("schema -o taken.csv", "taken.csv: cannot write it: is a directory"),
        ("graph chain,1 -o new/", "new/: cannot write it: is a directory"),
        ("sweep chain,1 --out taken.csv", "taken.csv: cannot write it: is a directory"),
        ("run chain,1 --out taken.csv", "taken.csv/links.csv: cannot write it: is a directory"),
        ("run chain,1 --out a.dot", "a.dot: cannot write results there: it is not a folder"),
        ("graph a.dot -o ./a.dot", "./a.dot: this is the topology that is read; write to another file"),
        ("convert a.dot -o a.dot", "a.dot: this is the topology that is read; write to another file"),
    ],
)
def test_a_path_that_will_not_do_is_bad_input(clicknet, write, line, complaint):
    write("graph { a -- b }", "a.dot")
    os.makedirs("taken.csv/links.csv")
    assert clicknet(*line.split(), status=2).stderr == f"{complaint}\n"
    assert Path("a.dot").read_text() == "graph { a -- b }" and not os.path.exists("new")


def test_output_can_go_to_a_pipe_by_its_name(clicknet):
    assert clicknet("schema", "-o", "/dev/stdout").stdout == clicknet("schema").stdout


def test_a_full_disk_does_not_lose_the_printed_result(clicknet, write):
    os.mkdir("out")
    os.symlink("/dev/full", "out/result.json")
    ended = clicknet("run", "chain,1", "--clock", "virtual", "--out", "out", status=3)
    assert ended.stderr == "clicknet: out/result.json: cannot write it: no space left on device\n"
    assert "pingall" in ended.stdout


def test_a_sweep_can_read_a_pipe_once(clicknet, write):
    def sweep(*flags):
        command = [clicknet.program, "sweep", "/dev/stdin", *flags]
        lab = "base: chain,1\nparams: {A: 1}"
        return subprocess.run(command, input=lab, capture_output=True, text=True, timeout=120)

    rows = csv.DictReader(sweep("--seed", "1..2").stdout.splitlines())
    assert [row["seed"] for row in rows] == ["1", "2"]
    assert "cannot be a pipe" in sweep("--set", "A=1,2").stderr


def test_a_file_that_is_edited_during_a_sweep_changes_no_run(clicknet, write):
    lab = write("""
        params: {WORD: one}
        nodes: {a: host}
        traffic: [{type: exec, node: a, run: "printf $WORD; echo 'base: chain,1' > lab.yaml"}]
    """)
    rows = csv.DictReader(
        clicknet("sweep", lab, "--set", "WORD=one,two", "--clock", "real").stdout.splitlines()
    )
    assert [row["stdout"] for row in rows] == ["one", "two"] and "chain" in Path(lab).read_text()
