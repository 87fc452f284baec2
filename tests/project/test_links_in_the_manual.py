"""The manual leads only to what is there, and the README leads to all of it."""

import re


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text()))
    for path, _, anchor in (target.partition("#") for target in targets if "://" not in target):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_has_its_page_and_its_heading(checkout):
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [checkout / "README.md", *(checkout / "docs").rglob("*.md")]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page(checkout):
    assert (
        set((checkout / "docs").glob("*.md")) - {page for page, _ in links(checkout / "README.md")} == set()
    )
