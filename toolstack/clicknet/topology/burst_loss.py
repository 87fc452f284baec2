"""A link's `burst_loss`, which becomes the four probabilities of the Gilbert-Elliott model."""

from clicknet import units
from clicknet.topology.document import Item
from clicknet.topology.reader import Reader

_USUAL_LENGTH = 5.0


def read(reader: Reader, item: Item, key: str) -> dict[str, float] | None:
    """None if nothing would ever be lost."""
    keys = (
        reader.keys(item, key, ("loss", "length", "p", "r", "bad", "good"))
        if isinstance(item.data, dict)
        else {"loss": item}
    )
    problems_before = len(reader.problems)
    length = reader.optional(keys, "length", _parse_length) or _USUAL_LENGTH
    given = {
        name: reader.value(keys[name], f"{key}: {name}", units.parse_percentage) or 0.0
        for name in keys
        if name != "length"
    }
    if len(reader.problems) > problems_before:
        return None
    if {"p", "r"} <= keys.keys() and not {"loss", "length"} & keys.keys():
        return {"bad": 1.0, "good": 0.0} | given if given["p"] or given.get("good") else None
    if given.keys() != {"loss"}:
        reader.problems.add(item.place, f"{key} takes loss and length, or p and r with perhaps bad and good")
    elif given["loss"] > length / (length + 1):
        reader.problems.add(
            item.place, f"{key}: bursts of {length:g} frames cannot lose that much; make them longer"
        )
    elif given["loss"]:
        return {
            "p": min(given["loss"] / (1 - given["loss"]) / length, 1.0),
            "r": 1 / length,
            "bad": 1.0,
            "good": 0.0,
        }
    return None


def write(model: dict[str, float] | None) -> object:
    return {name: units.exact_percentage(model[name]) for name in ("p", "r", "bad", "good")} if model else 0


def _parse_length(text: str) -> float:
    number, unit = units.split_quantity(text, "a number of frames", "5")
    if unit or not 1 <= number.value() <= 1e9:
        raise ValueError(f"{text!r} is not a number of frames from 1 to 1,000,000,000")
    return number.value()
