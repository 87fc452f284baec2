"""Makes the domains of a lab that is starting."""

import os
from collections.abc import Callable, Sequence
from typing import IO

from clicknet import installed
from clicknet.errors import InputError, LabError, Problem
from clicknet.fabric import folders
from clicknet.topology import Topology
from clicknet.xen import machine, pool
from clicknet.xen.builder import Order
from clicknet.xen.guests import USUAL_MEMORY, Guest


class Launch:
    def __init__(self, topology: Topology, guests: Sequence[Guest], builder: str | None) -> None:
        """Raises LabError if this machine cannot run guests."""
        machine.require_dom0()
        self._topology, self._builder_name, self._image = topology, builder, installed.image()
        self.guests = guests

    def build(self, lab: str, folder_lock: int, granted_pages: Callable[[], int], ids: IO[bytes]) -> None:
        """Writes each domain's id to `ids`. Even if this is killed, the lab's folder leads to them."""
        with machine.turn() as lock:
            builder, survey = machine.choose_builder(self._builder_name)
            self._check_cores(survey.cores)
            token = os.urandom(12).hex()
            ready = pool.ready(survey, self._image) if builder.name == "direct" else []
            orders = [
                Order(
                    guest,
                    f"{lab}.{guest.name}",
                    f"{token}{guest.node:08x}",
                    ready.pop() if ready and guest.memory == USUAL_MEMORY else 0,
                )
                for guest in self.guests
            ]
            new = [order.guest for order in orders if not order.ready]
            machine.check_budgets(survey, new, len(orders), granted_pages())
            with open(os.path.join(folders.path_of(lab), folders.DOMAINS), "w") as record:
                record.write(f"{builder.name} {token}\n")
            try:
                builder.make(self._image, orders, ids, [lock, folder_lock])
            except LabError as error:
                raise LabError(f"cannot build the guest {error}") from None

    def _check_cores(self, cores: int) -> None:
        nodes = self._topology._contents.nodes
        problems = [
            Problem(
                nodes[name].place,
                f"{name} is pinned to core {pin}, and this machine has cores 0 to {cores - 1}",
            )
            for _, name, _, _, pin in self.guests
            if pin is not None and pin >= cores
        ]
        if problems:
            raise InputError(problems)
