"""ns-2 and Emulab scripts. Tcl runs the script, and the objects that it makes and calls are ours."""

from clicknet.topology.draft import Draft
from clicknet.topology.files import input_error
from clicknet.topology.formats.ns2.interpreter import evaluate
from clicknet.topology.formats.ns2.shell import Shell
from clicknet.topology.formats.ns2.simulator import Simulator


def read(text: str, file: str) -> Draft:
    simulator, draft = Simulator(), Draft(file)
    shell = Shell(simulator)
    last_line = evaluate(text, file, shell.answer)
    simulator.describe(draft)
    if not draft.nodes:
        raise input_error(file, last_line, shell.why_empty())
    return draft
