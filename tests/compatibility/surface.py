"""Lists the public surface, a line for each name. Run as a script, it prints `released.txt`."""

import inspect
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import clicknet

EVERYTHING = Path(__file__).with_name("saved-v1.yaml")


def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "clicknet", *arguments], text=True)


def flags():
    for name in re.findall(
        r"(?m)^    (\w+)", command("--help").partition("commands:")[2].partition("\n\n")[0]
    ):
        usage = "" if name == "click" else command(name, "--help")
        yield from (f"command {name} {flag}" for flag in re.findall(r"(?m)(?:^  |, )(--?[a-z][\w-]*)", usage))


def handlers():
    for element in json.loads(command("elements", "--json")):
        yield f"element {element['name']}"
        yield from (f"element {element['name']} {handler['name']}" for handler in element["handlers"])


def members(owner):
    """A positional argument has its place, since callers rely on that."""
    for name, member in inspect.getmembers(owner):
        if name.startswith("_") and name != "__init__":
            continue
        yield f"python {owner.__name__}.{name}"
        parameters = inspect.signature(member).parameters.values() if inspect.isroutine(member) else ()
        for place, parameter in enumerate(parameters):
            if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
                yield f"python {owner.__name__}.{name} {place}:{parameter}".partition(": ")[0]
            elif parameter.kind is parameter.KEYWORD_ONLY:
                yield f"python {owner.__name__}.{name} {parameter.name}"


def fields(path, value):
    if isinstance(value, list):
        for item in value:
            yield from fields(f"{path}.{item['type']}" if path == "run.traffic" else path, item)
    elif isinstance(value, dict) and not path.endswith(("received_by", "sources")):
        for key, item in value.items():
            yield f"field {path}.{key}"
            yield from fields(f"{path}.{key}", item)


def surface():
    found = {*flags(), *handlers(), *(f"python {name}" for name in clicknet.__all__)}
    topology = clicknet.Topology.load(EVERYTHING)
    with clicknet.Lab(topology, clock="virtual") as lab, tempfile.TemporaryDirectory() as folder:
        for call in (lab.run, lab.show, lab.stats, lab.logs):
            found.update(fields(call.__name__, call()))
        capture, flow = lab.capture("h1:eth0", f"{folder}/frames"), lab.start("ping", "h1", "h2")
        found.update(fields("capture", capture.stop()), fields("apply", lab.apply(topology, dry_run=True)))
        for one in (topology, lab, lab["h1"], lab.link("h1:eth0"), capture, flow):
            found.update(members(type(one)))
    return found


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
