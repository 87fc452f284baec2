"""`clicknet metrics`."""

import os
import re
import socket
import sys
import time
from argparse import Namespace
from contextlib import suppress

from clicknet.cli import status
from clicknet.cli.common import write_output
from clicknet.cli.repeating import every, until_interrupted
from clicknet.errors import InputError, cause_of
from clicknet.lab import Lab
from clicknet.metrics import graphite
from clicknet.topology.files import input_error, read_text

_SECONDS_BETWEEN_LINES = 10
_SECONDS_TO_SEND = 10
_SECONDS_BETWEEN_LOOKS = 0.5


def metrics(options: Namespace) -> int:
    if not options.listen and (options.token_file or options.no_token):
        raise InputError("--token-file and --no-token go with --listen")
    if not options.graphite and options.interval:
        raise InputError("--interval goes with --graphite")
    with Lab.attach(options.lab) as lab:
        if options.graphite:
            _feed_graphite(lab, options.graphite, options.interval or _SECONDS_BETWEEN_LINES)
        elif options.listen:
            _serve(lab, options)
        else:
            from clicknet.metrics import prometheus

            write_output(None, prometheus.text(lab))
    return status.SUCCESS


def _feed_graphite(lab: Lab, target: tuple[str, int] | str, seconds: float) -> None:
    with until_interrupted():
        for number in every(seconds):
            lines = graphite.lines(lab.stats(), int(time.time()))
            if isinstance(target, str):
                print(lines, end="", flush=True)
                continue
            try:
                with socket.create_connection(target, _SECONDS_TO_SEND) as connection:
                    connection.sendall(lines.encode())
            except (OSError, UnicodeError) as error:
                problem = f"cannot send to {_written(*target)}: {cause_of(error)}"
                # At first the address is probably wrong. Later the server is probably restarting.
                if not number:
                    raise InputError(problem) from None
                print(f"clicknet: {problem}; trying again", file=sys.stderr)


def _serve(lab: Lab, options: Namespace) -> None:
    from clicknet.metrics import prometheus

    host, port = options.listen
    token = None
    if not options.no_token:
        token = _token_in(options.token_file) if options.token_file else _new_token()
    try:
        server = prometheus.Server(lab, host, port, token)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {_written(host, port)}: {cause_of(error)}") from None
    with until_interrupted(), server.serving():
        print(f"http://{_written(host, server.server_port)}/metrics")
        if token and not options.token_file:
            print(f"Authorization: Bearer {token}")
        sys.stdout.flush()
        for _ in every(_SECONDS_BETWEEN_LOOKS):
            lab._status()  # Which raises once the lab has ended.


def _new_token() -> str:
    return os.urandom(24).hex()


def _token_in(path: str) -> str:
    try:
        with (
            suppress(FileExistsError),
            open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file,
        ):
            print(_new_token(), file=file)
        token = read_text(path).strip()
    except (OSError, ValueError) as error:
        raise input_error(path, 0, f"cannot keep the token there: {cause_of(error)}") from None
    if not re.fullmatch(r"[!-~]+", token):
        raise input_error(path, 0, "a token is one word of ASCII; remove the file, and one is made")
    return token


def _written(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
