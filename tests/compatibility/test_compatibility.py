"""What a release had, and what users stored with it, goes on working. The files here only ever grow."""

import runpy
from pathlib import Path

from clicknet import Lab, Topology

HERE = Path(__file__).parent


def test_every_released_name_is_still_there(run_dir):
    released = set((HERE / "released.txt").read_text().splitlines())
    present = runpy.run_path(str(HERE / "surface.py"))["surface"]()
    assert released - present == set()
    assert present - released == set(), "new public names: if they are meant, add them to released.txt"


def test_a_file_saved_in_version_1_runs_and_loses_nothing(run_dir, tmp_path):
    topology = Topology.load(HERE / "saved-v1.yaml")
    with Lab(topology, clock="virtual") as lab:
        assert lab.run().ok
    topology.save(tmp_path / "again.yaml")
    assert (tmp_path / "again.yaml").read_text() == (HERE / "saved-v1.yaml").read_text()
