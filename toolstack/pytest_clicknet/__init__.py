"""The fixture `clicknet_lab`.

pytest loads this in every project where clicknet is installed. So it stands outside the package, and
imports that only for a test that uses the fixture.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from clicknet import Lab, Topology


@pytest.fixture
def clicknet_lab(request: pytest.FixtureRequest) -> Iterator[Callable[..., Lab]]:
    """clicknet_lab(topology, params=None, **options) starts a lab, which ends with the test.

    `topology` is a Topology, a generator such as "chain,3", or a path, which is looked for beside the test
    first. The options are those of Lab, and the clock is virtual unless they say otherwise.
    """
    from clicknet import Lab, Topology

    with ExitStack() as labs:

        def start(
            topology: Topology | str | os.PathLike[str],
            params: Mapping[str, object] | None = None,
            **options: Any,
        ) -> Lab:
            __tracebackhide__ = True
            if not isinstance(topology, Topology):
                beside = request.path.parent / topology
                topology = Topology.load(beside if os.path.isfile(beside) else topology, params)
            elif params:
                raise TypeError("params are for a topology that is still to be loaded")
            if options.get("detached"):
                raise TypeError("a test's lab ends with the test, and cannot be detached")
            lab = labs.enter_context(Lab(topology, **{"clock": "virtual", **options}))
            labs.callback(_describe, lab, request.node)
            return lab

        yield start


def _describe(lab: Lab, test: pytest.Item) -> None:
    """Adds what the lab logged and dropped to the report, which pytest shows if the test has failed."""
    from clicknet import LabError
    from clicknet.cli import render

    # The test may have ended the lab.
    with suppress(LabError):
        text = render.log(lab.logs(), only_tail=True) + render.health(lab.stats())
        test.add_report_section("teardown", f"lab {lab.name}", text)
