"""Blank guests that have booted, for labs to take. Their UUIDs are the only record of them."""

import os
import zlib
from collections.abc import Callable, Sequence
from typing import IO

from clicknet import installed
from clicknet.fabric import daemon
from clicknet.plan import make_plan
from clicknet.topology import Topology
from clicknet.xen import machine
from clicknet.xen.builder import Order, Survey
from clicknet.xen.direct import Direct
from clicknet.xen.guests import USUAL_MEMORY, Guest
from clicknet.xen.sweep import remove

_MARK = b"clickpool".hex()
# In place of the image's checksum, until a guest has passed its trial.
_UNTRIED = f"{_MARK}{0:08x}"


def _mark_of(image: str) -> str:
    with open(image, "rb") as file:
        return f"{_MARK}{zlib.crc32(file.read()) | 1:08x}"


def ready(survey: Survey, image: str) -> list[int]:
    """The domains that wait with this image, and have `USUAL_MEMORY`."""
    pooled = [domain for domain in survey.domains if domain.is_alive and domain.uuid.startswith(_MARK)]
    mark = _mark_of(image) if pooled else ""
    return [domain.id for domain in pooled if domain.uuid.startswith(mark)]


def resize(size: int) -> None:
    """Returns when all have answered. Guests of another image, as after an upgrade, are replaced."""
    machine.require_dom0()
    builder, image = Direct(machine.version()), installed.image()
    with machine.turn() as lock:
        kept = set(ready(builder.survey(), image)[:size])
        remove(builder, lambda domain: domain.uuid.startswith(_MARK) and domain.id not in kept)
        if size == len(kept):
            return
        survey, mark = builder.survey(), _mark_of(image)
        taken = {domain.uuid for domain in survey.domains}
        numbers = [number for number in range(size) if f"{mark}{number:06x}" not in taken]
        orders = [
            Order(Guest(node, f"r{node}", USUAL_MEMORY), f"clicknet-pool.{number}", f"{_UNTRIED}{number:06x}")
            for node, number in enumerate(numbers[: size - len(kept)])
        ]
        try:
            _build(builder, image, survey, orders, lock)
            ids = {domain.uuid: domain.id for domain in builder.survey().domains}
            passed = [
                order._replace(uuid=order.uuid.replace(_UNTRIED, mark), ready=ids[order.uuid])
                for order in orders
                if order.uuid in ids
            ]
            with open(os.devnull, "wb") as nowhere:
                builder.make(image, passed, nowhere, [lock])
        finally:
            remove(builder, lambda domain: domain.uuid.startswith(_UNTRIED))


def _build(builder: Direct, image: str, survey: Survey, orders: Sequence[Order], lock: int) -> None:
    """Each guest starts a router once, and is wiped. So a faulty image or machine shows now, not in a lab.

    Under emulation that also has each guest's code translated, which is most of what its first start costs.
    """
    guests = [order.guest for order in orders]
    trial = Topology()
    for guest in guests:
        trial.add_node(guest.name, "router")
        if guest.node > 0:
            trial.add_link(guests[guest.node - 1].name, guest.name)

    def build(granted_pages: Callable[[], int], ids: IO[bytes]) -> None:
        machine.check_budgets(survey, guests, len(guests), granted_pages())
        builder.make(image, orders, ids, [lock])

    daemon.try_guests(make_plan(trial), guests, build)
