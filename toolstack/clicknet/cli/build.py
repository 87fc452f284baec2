"""`clicknet build`."""

import shlex
from argparse import Namespace

from clicknet import own_elements
from clicknet.cli.common import print_report


def build(options: Namespace) -> int:
    def exports(variables: dict[str, str]) -> str:
        return "\n".join(f"export {name}={shlex.quote(path)}" for name, path in variables.items())

    return print_report(
        options, own_elements.build(options.crate, options.debug, not options.no_image), exports
    )
