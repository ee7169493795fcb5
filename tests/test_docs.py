"""The manual's links lead somewhere."""

import re

import pytest

from tests.sounds import ROOT

PAGES = [
    *ROOT.glob("*.md"),
    *(page for name in ("docs", "models", "samples") for page in (ROOT / name).glob("*.md")),
]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    """Each as a file and an anchor."""
    found = (link.partition("#") for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link)
    return [((page.parent / name).resolve() if name else page.resolve(), anchor) for name, _, anchor in found]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_is_there(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert set((ROOT / "docs").resolve().glob("*.md")) <= {file for file, _ in links(ROOT / "README.md")}
