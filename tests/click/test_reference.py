"""`clicknet elements`, and the pages that are made from the same declarations."""

import re

import pytest

from clicknet.cli import main, reference


def test_the_pages_are_those_of_the_declarations(checkout):
    docs = checkout / "docs"
    paths = [docs / "elements.md", *docs.glob("elements/*")]
    found = {str(path.relative_to(docs)): path.read_text(encoding="utf-8") for path in paths}
    assert found == reference.pages(reference.classes()), "run scripts/element-reference"


def test_every_class_that_is_asked_for_is_there(checkout):
    plan = checkout.parent / "shared" / "click.md"
    if not plan.exists():
        pytest.skip("the list is not in ../shared")
    tiers = re.sub(
        r"(?m)\*\*.*?\*\*|^#.*", "", plan.read_text().split("## Tier 1")[1].split("## The driver")[0]
    )
    wanted = set(re.findall(r"\b[A-Z]\w+", tiers))
    assert (len(wanted), wanted - {element["name"] for element in reference.classes()}) == (170, set())


def test_a_manual_has_the_ports_arguments_and_handlers(capsys):
    assert main(["elements", "queue"]) == 0
    manual = capsys.readouterr().out
    assert manual.startswith("Queue([CAPACITY])\n\nStores pushed packets")
    assert "Outputs: 1 to 2, the first pull and any other push." in manual
    assert "CAPACITY (optional, default 1000)" in manual and "highwater_length (read)" in manual


def test_an_unknown_class_suggests_the_nearest(capsys):
    assert main(["elements", "IPRewritter"]) == 2
    assert "did you mean 'IPRewriter'?" in capsys.readouterr().err
