"""Parses the command line, and says what a mistaken one may have meant."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from clicknet import installed
from clicknet.cli import status
from clicknet.cli.commands import COMMANDS

# What other tools call our commands.
_SYNONYMS = {
    "start": "up",
    "deploy": "up",
    "stop": "down",
    "destroy": "down",
    "list": "ls",
    "status": "ls",
    "validate": "check",
    "iperf": "perf",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # argparse makes a formatter to check each argument. Without a width, that imports much to find
        # the terminal's.
        formatter = partial(argparse.HelpFormatter, width=80)
        # Without abbreviations, a new flag can never make a user's script ambiguous.
        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)

    def format_help(self) -> str:
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        self.exit(status.BAD_INPUT, f"{self.prog}: {message}\n\n{self.epilog}\n  {self.prog} --help\n")


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes as long as starting a lab."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"clicknet {installed.version()}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options. Their `command` takes them, and returns the exit status."""
    if "_ARGCOMPLETE" in os.environ:
        from clicknet.cli.completion import complete

        complete(_main_parser())
    if not arguments or arguments[0] not in COMMANDS:
        _answer_without_command(arguments)
    name, *words = arguments
    # Describing all commands takes as long as planning 500 nodes, so only help and errors pay for it.
    parser = _Parser(prog=f"clicknet {name}")
    _describe(parser, name)
    # argparse would take a further `--` out of a program's arguments.
    end = words.index("--") if name == "exec" and "--" in words else len(words)
    options, strays = parser.parse_known_args(words[:end])
    if strays and name != "exec" and "--" not in words:
        options, strays = parser.parse_known_intermixed_args(words)
    if strays:
        parser.error(_why_stray(strays[0], parser, options))
    if end < len(words):
        options.words = [*options.words, *words[end + 1 :]]
    return options


def _main_parser() -> _Parser:
    parser = _Parser(
        prog="clicknet",
        description="A network emulator in which every node is a Click router.",
        epilog=_examples(["clicknet run chain,3"]),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, command in COMMANDS.items():
        _describe(subparsers.add_parser(name, help=command.summary), name)
    return parser


def _describe(parser: argparse.ArgumentParser, name: str) -> None:
    command = COMMANDS[name]
    parser.description, parser.epilog = command.summary, _examples(command.examples)
    parser.set_defaults(command=partial(_call, command.function))
    for add_flags in command.flags:
        add_flags(parser)


def _examples(lines: Sequence[str]) -> str:
    return "\n  ".join(["examples:", *lines])


def _call(function: str, options: argparse.Namespace) -> int:
    module, name = function.split(":")
    exit_status: int = getattr(import_module(f"clicknet.cli.{module}"), name)(options)
    return exit_status


def _answer_without_command(arguments: Sequence[str]) -> NoReturn:
    import shlex

    parser = _main_parser()
    if not arguments:
        parser.print_help(sys.stderr)
        parser.exit(status.BAD_INPUT)
    first = arguments[0]
    if first in ("-h", "--help", "--version"):
        parser.parse_args([first])
    if named := next((word for word in arguments if word in COMMANDS), None):
        others = ["--help" if word == "help" else word for word in arguments if word != named]
        parser.error(f"the command comes first: clicknet {shlex.join([named, *others])}")
    if "," in first or os.path.isfile(first):
        parser.error(f"a command comes first, as in: clicknet run {shlex.join(arguments)}")
    hint = _hint(_SYNONYMS.get(first.lower(), first), [*COMMANDS, "--help", "--version"])
    parser.error(f"unknown command {first!r}{hint}")


def _why_stray(word: str, parser: _Parser, options: argparse.Namespace) -> str:
    if parser.prog == "clicknet exec":
        return f"{word!r} is not for clicknet; put -- before the program"
    if word.startswith("-"):
        flag = word.partition("=")[0]
        known = [one for action in parser._actions for one in action.option_strings if one.startswith("--")]
        return f"unknown flag {flag!r}{_hint(flag, known)}"
    if "=" in word and "set" in options:
        return f"unexpected {word!r}; a parameter is given as --set {word}"
    return f"unexpected {word!r}" + "; a lab is named with --lab" * ("lab" in options)


def _hint(word: str, choices: Sequence[str]) -> str:
    """Offers the only choice that starts with the word, or else the nearest. Dashes do not count."""
    import difflib

    bare, word = {choice.lstrip("-"): choice for choice in choices}, word.lstrip("-").lower()
    begun = [choice for choice in bare if choice.startswith(word)]
    near = begun if len(begun) == 1 else difflib.get_close_matches(word, bare, n=1)
    return f"; did you mean {bare[near[0]]!r}?" if near else ""
