# SPDX-License-Identifier: BSD-3-Clause
"""What the manual cites exists: tests, pages, headings and devargs."""

import os
import re
from pathlib import Path

import pytest

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("doc/*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"(doc/{page.name})" not in PAGES[0].read_text()] == []


def test_the_guide_has_each_devarg():
    header = (SOURCE / "drivers/net/rdmapmd/port/args.h").read_text()
    table = (SOURCE / "doc/guide.md").read_text().split("## Devargs")[1].split("\n## ")[0]
    cells = "".join(re.findall(r"(?m)^\| ([^|]*)", table))
    assert set(re.findall(r"`(\w+)`", cells)) == set(re.findall(r"(\w+)=<", header))
