# SPDX-License-Identifier: BSD-3-Clause
"""What the manual cites exists: tests, pages, headings and devargs."""

import configparser
import os
import re
from pathlib import Path

import pytest

SOURCE = Path(os.environ["RDMAPMD_SOURCE"])
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("doc/*.md"))]


def feature_rows():
    table = (SOURCE / "doc/switching.md").read_text().split("# Features")[1].split("\n## ")[0]
    rows = [row.split("|")[1:-1] for row in table.splitlines() if row.startswith("| ")][1:]
    assert rows
    return [[cell.strip() for cell in row] for row in rows]


def test_each_feature_cites_a_test_that_runs():
    code = "".join(path.read_text() for path in SOURCE.glob("test/*/test_*.c"))
    for feature, _, _, tests in feature_rows():
        names = re.findall(r"`([^`]+)`", tests)
        assert names, feature
        for name in names:
            assert (SOURCE / name).is_file() or re.search(rf"\(\s*{name}[,)]", code), name


def test_dpdks_form_of_the_feature_table_says_the_same():
    ini = configparser.ConfigParser()
    ini.optionxform = str
    ini.read(SOURCE / "doc/rdmapmd.ini")
    ours = {
        name
        for names, _, support, _ in feature_rows()
        for name in names.split(", ")
        if support != "no" and not name.startswith("*")
    }
    assert set(ini["Features"]) == ours | {"Linux", "ARMv8", "x86-64", "Usage doc"}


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
