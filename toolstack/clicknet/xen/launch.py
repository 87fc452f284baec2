"""Makes the domains of a lab that is starting, or that `apply` adds to."""

import os
from collections.abc import Callable, Sequence
from typing import IO, Self

from clicknet import installed
from clicknet.errors import InputError, LabError, Problem
from clicknet.fabric import folders
from clicknet.topology import Topology
from clicknet.view import View
from clicknet.xen import machine, pool, sweep
from clicknet.xen.builder import Order
from clicknet.xen.guests import USUAL_MEMORY, Guest


class Launch:
    def __init__(self, topology: Topology, guests: Sequence[Guest], builder: str | None) -> None:
        """Raises LabError if this machine cannot run guests."""
        machine.require_dom0()
        self._topology, self._builder_name, self._image = topology, builder, installed.image()
        self.guests = guests
        self._token = os.urandom(12).hex()

    @classmethod
    def for_running(cls, lab: str, topology: Topology, guests: Sequence[Guest]) -> Self:
        """With the builder and the token that the lab has started with."""
        try:
            with open(_record_of(lab)) as record:
                builder, token = record.read().split()
        except FileNotFoundError:
            raise InputError(
                f"{guests[0].name} is a Xen guest, and the lab was started without any"
            ) from None
        launch = cls(topology, guests, builder)
        launch._token = token
        return launch

    def amend(self, view: View, gone: Sequence[Guest], send: Callable[[list[int]], None]) -> None:
        """Builds the guests, has `send` give the lab their ids, and removes the domains that it has not."""
        revision = view.revision
        try:
            with open(os.memfd_create("ids"), "w+b") as ids:
                if self.guests:
                    pages = view.request("pages", memories=[guest.memory for guest in self.guests])
                    self.build(view.connection.name, [], lambda: int(pages), ids)
                ids.seek(0)
                send([int(line) for line in ids])
        finally:
            view.plan()
            doomed = self.guests if view.revision == revision else gone
            if uuids := {self._uuid(guest) for guest in doomed}:
                sweep.remove(
                    machine.choose_builder(self._builder_name)[0], lambda domain: domain.uuid in uuids
                )

    def _uuid(self, guest: Guest) -> str:
        return f"{self._token}{guest.node:08x}"

    def build(self, lab: str, locks: Sequence[int], granted_pages: Callable[[], int], ids: IO[bytes]) -> None:
        """Writes each domain's id to `ids`. Even if this is killed, the lab's folder leads to them."""
        with machine.turn() as lock:
            builder, survey = machine.choose_builder(self._builder_name)
            self._check_cores(survey.cores)
            ready = pool.ready(survey, self._image) if builder.name == "direct" else []
            orders = [
                Order(
                    guest,
                    f"{lab}.{guest.name}",
                    self._uuid(guest),
                    ready.pop() if ready and guest.memory == USUAL_MEMORY else 0,
                )
                for guest in self.guests
            ]
            new = [order.guest for order in orders if not order.ready]
            machine.check_budgets(survey, new, len(orders), granted_pages())
            if not os.path.exists(_record_of(lab)):
                with folders.writing_in(lab), open(_record_of(lab), "w") as record:
                    record.write(f"{builder.name} {self._token}\n")
            try:
                builder.make(self._image, orders, ids, [lock, *locks])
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


def _record_of(lab: str) -> str:
    return os.path.join(folders.path_of(lab), folders.DOMAINS)
