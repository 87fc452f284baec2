"""What a script meets beside its objects: the commands that ns adds to Tcl, and those that reach outside."""

import os
import re

from clicknet.topology.formats.ns2.objects import Object, StandIn, set_class_variable
from clicknet.topology.formats.ns2.simulator import NOT_WIRED, OUTPUT, WITHOUT_EFFECT, Simulator

# Tcl's commands that reach outside, and what each gives instead. A file is always empty.
_HARMLESS = {
    **dict.fromkeys(("open", "puts", "close", "flush", "fconfigure"), (OUTPUT, "nothing")),
    "gets": ("input from files", "-1"),
    "read": ("input from files", ""),
    "eof": ("input from files", "1"),
    **{
        name: (f"the command {name}", "")
        for name in ("cd", "pwd", "glob", "socket", "load", "after", "vwait")
    },
    "file": ("the command file", "0"),
}
# Any other word with a capital is taken for a class only before `set`, as it may be a mistyped procedure.
_CLASS_NAME = re.compile(
    r"[\w/]{1,50}/\w{1,50}"
    r"|Simulator|Node|Agent|Application|Queue|ErrorModel|Trace|LanRouter|LL|Mac|Phy|AddrParams"
)


class Shell:
    def __init__(self, simulator: Simulator) -> None:
        self._ns, self._script = simulator, simulator.script
        # For messages: a file that is not read, and what the script has printed.
        self._unread = self._printed = ""

    def answer(self, line: int, question: str, arguments: list[str]) -> object:
        """Answers the questions of prelude.tcl."""
        self._script.line = line
        match question, arguments:
            case "call", [name, method, *rest] if name in self._script.objects:
                return self._script.objects[name].call(method, rest)
            case "call", [name, *rest]:
                return self._command(name, rest)
            case "classes", [name]:
                return " ".join(self._script.objects[name].classes) if name in self._script.objects else ""
            case "name", [handle, variable]:
                self._script.note_assignment(handle, variable)
            case "has", [handle, variable]:
                return int(self._script.find(handle, Object).variable_text(variable) is not None)
            case "excuse", [message]:
                return int(self._excuse(message))
            case "explain", [message]:
                return self._explain(message)
            case "schedule", [time, event]:
                self._ns.schedule(time, int(event))
            case "omit", [message]:
                self._script.omit(message[:200])
            case "now", []:
                return self._ns.do_now()
            case "next", []:
                return self._ns.next_event()
        return None

    def why_empty(self) -> str:
        """The message for a script that has made no node."""
        printed = f", after printing {self._printed!r}" if self._printed else ""
        note = "it gets no arguments, and reads no other file"
        if not (self._ns.is_made or printed):
            note = f"it makes no Simulator, so it may be a part of another script; {note}"
        return f"the script ends without a node{printed}; note that {note}"

    def _command(self, name: str, arguments: list[str]) -> object:
        match name, arguments:
            case "new", [class_name, *_]:
                return self._ns.new(class_name)
            case "Simulator", ["instance"]:
                return self._ns
            case "source", [*_, path] if os.path.basename(path) in ("tb_compat.tcl", "nstb_compat.tcl"):
                self._script.is_for_emulab = True
            case "source", [*_, path]:
                self._unread = path[:80]
                self._script.omit(f"the file {path[:80]!r}")
            case "exec", [program, *_]:
                self._script.omit(f"the program {program[:80]!r}")
            case "ns-random", _:
                return self._ns.new("RNG").call("integer", [str(2**31)])
            case "create-god", _:
                raise ValueError(NOT_WIRED)
            case "Class", _:
                raise ValueError("a script's own OTcl classes are not supported")
            case _, ["set", variable, *value] if _CLASS_NAME.fullmatch(name) or name[:1].isupper():
                return set_class_variable(self._script, name, variable, *value[:1])
            case _, [method, *_] if _CLASS_NAME.fullmatch(name):
                return Object(self._script, name).call_other(method)
            case "0", [method, *_]:
                return Object(self._script, "an object that reads as 0").call_other(method)
            case _ if name in _HARMLESS:
                if name == "puts" and set(arguments[:-1]) <= {"-nonewline", "stdout", "stderr"}:
                    self._note_printed("".join(arguments[-1:]))
                self._script.omit(_HARMLESS[name][0])
                if name in ("gets", "read"):
                    self._script.made_up = "input from a file"
                return _HARMLESS[name][1]
            case "time_parse" | "delay_parse", [time]:
                return self._ns.do_delay_parse(time)
            case "bw_parse", [bandwidth]:
                return self._ns.do_bw_parse(bandwidth)
            case _ if name.startswith("tb-"):
                return self._ns.testbed.call(name.removeprefix("tb-"), arguments)
            case _ if name not in WITHOUT_EFFECT:
                hint = f"; it may be from {self._unread!r}, which is not read" if self._unread else ""
                raise ValueError(f"unknown command {name[:40]!r}{hint}")
        return None

    def _excuse(self, message: str) -> bool:
        """Whether an event's failure may come from a value that was made up for it. It is then listed."""
        if made_up := self._script.made_up:
            self._script.omit(f"the rest of an event that needs {made_up}: {' '.join(message[:80].split())}")
        return bool(made_up)

    def _explain(self, message: str) -> str:
        """The end of an error's message, where the error follows from something that we lack."""
        if self._ns.unknown_link and message.startswith("there is no link"):
            return f"; {self._ns.unknown_link} is not supported"
        shown = [self._script.objects.get(handle) for handle in re.findall("_o[0-9]+", message[:300])]
        made_up = next((one for one in shown if isinstance(one, StandIn)), None)
        return f"; {made_up} stands for {made_up.class_name}, which is not supported" if made_up else ""

    def _note_printed(self, text: str) -> None:
        """Keeps the last words, unless they follow a note on the script's usage."""
        if text.strip() and "usage" not in self._printed.lower():
            self._printed = " ".join(text[:120].split())
