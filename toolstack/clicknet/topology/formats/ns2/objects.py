"""What all the objects of a script share: handles, variables and the way that methods are found."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from clicknet.errors import Place
from clicknet.topology.draft import Draft
from clicknet.topology.reader import elsewhere

# Objects, the variables that they inherit, and changes to links. One call can make many.
MAX_PARTS = 10_000_000
_MOST_LINES_NAMED = 8

# Those of ns 2.35.
_DEFAULTS = {
    "Agent": {"packetSize_": "1000"},
    "Agent/CBR": {"rate_": "448Kb", "packetSize_": "210", "random_": "0"},
    "Agent/Ping": {"packetSize_": "64"},
    "Agent/TCP": {"window_": "20"},
    "Application/Traffic": {"rate_": "64Kb", "packetSize_": "210", "burst_time_": "0.5", "idle_time_": "0.5"},
    "Application/Traffic/CBR": {"rate_": "448Kb"},
    "Queue": {"limit_": "50", "mean_pktsize_": "500"},
    "Queue/RED": {"linterm_": "10"},
    "RandomVariable": {"min_": "0", "max_": "1", "avg_": "1", "shape_": "1.5", "val_": "1", "std_": "1"},
    "RandomVariable/Normal": {"avg_": "0"},
}
_SYNONYMS = {"packet_size_": "packetSize_"}
_NAM_METHODS = {"color", "shape", "label", "label-color", "label-at", "add-mark", "delete-mark"}
NAM = "nam's animation"

T = TypeVar("T", bound="Object")
V = TypeVar("V")


@dataclass
class Variable:
    text: str
    # Its class, and the line that has set it: 0 for a default.
    owner: str
    line: int = 0
    is_used: bool = False


class Script:
    """The state of an evaluation. Whatever a script gets wrong is a ValueError."""

    def __init__(self) -> None:
        self.line = 0
        # The simulated time, which is None before `$ns run`.
        self.now: float | None = None
        self.is_for_emulab = False
        # The latest value that only ns could have given, and for which the script got a stand-in.
        self.made_up = ""
        self.objects: dict[str, Object] = {}
        self.class_variables: defaultdict[str, dict[str, Variable]] = defaultdict(dict)
        for owner, defaults in _DEFAULTS.items():
            self.class_variables[owner] = {name: Variable(text, owner) for name, text in defaults.items()}
        self._parts = 0
        self._omitted: defaultdict[str, set[int]] = defaultdict(set)
        self._holders: defaultdict[str, set[str]] = defaultdict(set)

    def count_parts(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise ValueError(f"a script makes at most {MAX_PARTS:,} objects, variables and events")

    def find(self, handle: str, kind: type[T]) -> T:
        found = self.objects.get(handle)
        if not isinstance(found, kind):
            actual = (
                f"a {found.class_name}" if found and not isinstance(found, StandIn) else repr(handle[:40])
            )
            raise ValueError(f"expected {kind.what}, not {actual}")
        return found

    def omit(self, message: str, line: int | None = None) -> None:
        self._omitted[message].add(line or self.line)

    def note_assignment(self, handle: str, variable: str) -> None:
        if handle in self.objects and handle not in self._holders[variable]:
            self._holders[variable].add(handle)
            self.objects[handle].held_by.append(variable)

    def variable_of(self, held: "Object") -> str | None:
        """The first variable that has held it and nothing else, unlike that of a loop or a procedure."""
        return next((variable for variable in held.held_by if len(self._holders[variable]) == 1), None)

    def list_omissions(self, draft: Draft) -> None:
        """Call it last, since it takes a variable that nothing has read as left out."""
        for variables in [
            *self.class_variables.values(),
            *(each.variables for each in self.objects.values()),
        ]:
            for name, variable in variables.items():
                if variable.line and not variable.is_used:
                    self.omit(f"{variable.owner}: its variable {name[:40]}", variable.line)
        for message, lines in self._omitted.items():
            first, *others = sorted(lines)
            also = ", ".join(map(str, others[:_MOST_LINES_NAMED])) + ", ..." * (
                len(others) > _MOST_LINES_NAMED
            )
            draft.omit(
                first, f"{message} (also on line{'s' * (len(others) > 1)} {also})" if others else message
            )


class Object:
    """The method `do_duplex_link` is a script's `duplex-link`. Its arguments are text, as Tcl has them."""

    what = "an object"

    def __init__(self, script: Script, class_name: str) -> None:
        self.script, self.class_name, self.line = script, class_name, script.line
        self.handle = f"_o{len(script.objects) + 1}"
        self.held_by: list[str] = []
        self.variables: dict[str, Variable] = {}
        for name in reversed(self.classes):
            self.variables |= script.class_variables.get(name, {})
        script.count_parts(1 + len(self.variables))
        script.objects[self.handle] = self

    def __str__(self) -> str:
        return self.handle

    @property
    def classes(self) -> list[str]:
        """Its own, and then those that it derives from."""
        parts = self.class_name.split("/")
        return ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]

    def call(self, name: str, arguments: list[str]) -> object:
        method = getattr(self, f"do_{name.replace('-', '_')}", None)
        if method is None:
            return self.call_other(name)
        if name == "set":  # OTcl ignores what follows the value, such as a comment that lacks its semicolon.
            arguments = arguments[:2]
        least, most, usage = _parameters(method.__func__)
        if not least <= len(arguments) <= most:
            raise ValueError(f"wrong number of arguments; it is `{name}{usage}`")
        return method(*arguments)

    def call_other(self, name: str) -> object:
        self.script.omit(NAM if name in _NAM_METHODS else f"{self.class_name}: its method {name[:40]}")
        self.script.made_up = f"what {name[:40]} returns"
        return StandIn(self.script, self.script.made_up)

    def read(self, name: str, parse: Callable[[str], V]) -> V:
        """The value of a variable, which thereby counts as carried over."""
        variable = self.variables.get(name, Variable("0", ""))
        variable.is_used = True
        try:
            return parse(variable.text)
        except ValueError as error:
            raise ValueError(f"{name}{elsewhere(Place(line=variable.line))}: {error}") from None

    def changed(self) -> None:
        """Called when a variable has been set."""

    def variable_text(self, name: str) -> str | None:
        variable = self.variables.get(_SYNONYMS.get(name, name))
        return variable.text if variable else None

    def do_set(self, name: str, value: str | None = None) -> str:
        name = _SYNONYMS.get(name, name)
        if value is not None:
            self.variables[name] = Variable(value, self.class_name, self.script.line)
            self.changed()
            return value
        if (text := self.variable_text(name)) is not None:
            return text
        self.script.omit(f"{self.class_name}: its variable {name[:40]}, which reads as 0")
        self.script.made_up = f"the variable {name[:40]}"
        return "0"


class StandIn(Object):
    """What a method that we lack returns, which a script may go on to call."""


def set_class_variable(script: Script, owner: str, name: str, value: str | None = None) -> str:
    """It is the default of the objects that are made from now on."""
    if value is None:
        return Object(script, owner).do_set(name)
    script.class_variables[owner][_SYNONYMS.get(name, name)] = Variable(value, owner, script.line)
    return value


@cache
def _parameters(method: Callable[..., object]) -> tuple[int, float, str]:
    """The least and the most arguments, and their names as Tcl shows them."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    named = [each for each in parameters if each.kind != each.VAR_POSITIONAL]
    usage = "".join(f" {each.name}" if each.default is each.empty else f" ?{each.name}?" for each in named)
    least = sum(each.default is each.empty for each in named)
    return least, len(named) if named == parameters else float("inf"), usage
