"""IMUNES files, in JSON or in the older form of Tcl lists."""

from clicknet.topology.draft import Draft
from clicknet.topology.formats.fields import Fields
from clicknet.topology.formats.imunes.experiment import Experiment
from clicknet.topology.formats.imunes.legacy import read_legacy
from clicknet.topology.reader import Problems
from clicknet.topology.yaml_reader import read_yaml


def read(text: str, file: str) -> Draft:
    problems = Problems()
    root = read_yaml(text, file, problems) if text.lstrip().startswith("{") else read_legacy(text, file)
    problems.raise_any()
    return Experiment(file).read(Fields(root, "an IMUNES file"))
