"""The manual's links lead somewhere, and the README's index has every page."""
import os
import re
from pathlib import Path

import pytest

from harness import ROOT

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS]


def without_fences(text):
    return re.sub(r"^```.*?^```", "", text, flags=re.M | re.S)


def links(text):
    """Where the relative links point. What looks like one in code, as `a[1](x)` does, is none."""
    prose = re.sub(r"`[^`]*`", "", without_fences(text))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def anchors(text):
    """As GitHub makes them from the headings: one that is taken gets a number."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", without_fences(text), re.M):
        name = base = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        number = 0
        while name in found:
            number += 1
            name = f"{base}-{number}"
        found.add(name)
    return found


def broken_links(page):
    for link in links(page.read_text()):
        path, _, anchor = link.partition("#")
        file = page.parent / path if path else page
        if not file.exists() or anchor and anchor not in anchors(file.read_text()):
            yield link


def source_files():
    """Walks the tree, as a copy of it may have no git. Build folders are left out."""
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders
                         if name not in (".git", "__pycache__") and not name.endswith("_cache")
                         and not re.fullmatch(r"build(-.*)?", name)]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert list(broken_links(page)) == []


def test_broken_links_are_noticed(tmp_path):
    (tmp_path / "b.md").write_text("# C++, and `-x`\n## Twice\n## Twice\n```\n# code\n```\n")
    page = tmp_path / "a.md"
    page.write_text("# Top\n[ok](#top) [ok](b.md#c-and--x) [`ok`](b.md#twice-1) `a[1](x)`\n"
                    "[ok](https://example.org) [no](c.md) [no](b.md#code) [two\nlines](#twice)\n")
    assert list(broken_links(page)) == ["c.md", "b.md#code", "#twice"]


def test_pages_that_the_source_names_exist():
    named = {(str(file.relative_to(ROOT)), page.decode()) for file in source_files()
             for page in re.findall(rb"\bdocs/[\w-]+\.md", file.read_bytes())}
    assert ("dev", "docs/testing.md") in named
    assert sorted((file, page) for file, page in named if not (ROOT / page).exists()) == []


def test_index_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("\n## Manual\n")[2]
    assert {ROOT / link for link in links(index)} == {ROOT / "CHANGELOG.md", *DOCS}
