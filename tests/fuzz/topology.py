"""Fuzzes a topology reader with atheris, starting from tests/topology/samples.

python tests/fuzz/topology.py                                  lists the formats
python tests/fuzz/topology.py FORMAT [LIBFUZZER_ARGUMENT...]   such as -max_total_time=120, or a finding
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "topology" / "samples"
SUFFIXES = {
    "yaml": ".yaml",
    "gml": ".gml",
    "graphml": ".graphml",
    "imunes": ".imn",
    "containerlab": ".clab.yml",
    "dot": ".dot",
    "ns2": ".tcl",
}
# The input is the text of `base`.
NAMES = {"generator": [b"tree,2,2", b"torus,3,3", b"fattree,4"], "topohub": [b"topohub:topozoo/Abilene"]}
ODD_WORDS = [
    b"",
    *b"0 -1 1e308 1e-320 nan null [] {} $$ -- :: ::/0 0.0.0.0/0 9999999999 \\n \xc2\x85".split(),
]


def assert_sound(file):
    """The file gives an InputError that names a file, or a topology that is the same after saving."""
    from clicknet import InputError, Topology
    from clicknet.topology import writer

    try:
        topology = Topology.load(file)
    except InputError as error:
        assert error.problems
        assert all(problem.place.file for problem in error.problems)
        return
    folder, before = Path(file).resolve().parent, outline(topology)
    for write in (writer.to_yaml, writer.to_json):
        comments = writer.omissions_as_comments(topology._contents) if write is writer.to_yaml else ""
        (folder / "saved.yaml").write_bytes((comments + write(topology._contents, str(folder))).encode())
        assert outline(Topology.load(folder / "saved.yaml")) == before


def outline(topology):
    from clicknet import InputError
    from clicknet.plan import make_plan
    from clicknet.topology import writer

    parts = [writer.to_json(topology._contents, "/")]
    parts += [(node.position, node.label) for node in topology.nodes.values()]
    try:
        plan = make_plan(topology)
    except InputError as error:
        assert all(problem.place.file for problem in error.problems)
        return parts
    assert json.loads(json.dumps(plan, allow_nan=False)) == plan
    return [*parts, plan["links"], [(node["interfaces"], node["routes"]) for node in plan["nodes"]]]


def mutate(data, longest, seed):
    """Most changes to bytes only break the syntax, so two in three are to whole words or lines."""
    import atheris

    chance = random.Random(seed)
    pattern = chance.choice([None, rb"([\w./$%-]+)", rb"(.*\n)"])
    parts = re.split(pattern, data) if pattern else []
    if len(parts) < 2:
        return atheris.Mutate(data, longest)
    others = chance.choice([parts[1::2], parts[1::2], ODD_WORDS])
    parts[chance.randrange(1, len(parts), 2)] = chance.choice(others)
    return b"".join(parts)[:longest]


def fuzz(format, arguments, folder):
    import atheris

    with atheris.instrument_imports(include=["clicknet"]):
        from clicknet.topology import limits
        from clicknet.topology.formats.ns2 import interpreter

        # Large labs and endless scripts would take all the time.
        interpreter.MAX_SECONDS = 1
        for module in ("names", "generators", "base"):
            sys.modules[f"clicknet.topology.{module}"].MAX_NODES = 200
        limits.MAX_NODES = 200

        suffix = SUFFIXES.get(format, ".yaml")
        file, corpus = folder / f"input{suffix}", folder / "corpus"

        def try_one(data):
            if format in NAMES:
                data = json.dumps({"base": data.decode(errors="replace")}).encode()
            file.write_bytes(data)
            assert_sound(str(file))

        corpus.mkdir()
        seeds = NAMES.get(format) or [path.read_bytes() for path in SAMPLES.glob(f"*{suffix}")]
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed)
            # Readers are imported on first use, and must be instrumented.
            try_one(seed)

    is_replay = any(Path(argument).is_file() for argument in arguments)
    atheris.Setup(
        [sys.argv[0], "-timeout=20", *arguments, *([] if is_replay else [str(corpus)])],
        try_one,
        custom_mutator=mutate,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        print(*SUFFIXES, *NAMES)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            fuzz(sys.argv[1], sys.argv[2:], Path(scratch))
