"""Every link and anchor in the manual resolves, and every page can be found."""

import re
import unittest

from harness import SOURCE, main

MANUAL = sorted((SOURCE / "docs").glob("*.md"))
PAGES = [SOURCE / "README.md", SOURCE / "examples/README.md", *MANUAL]
CODE = ("analyzers", "benchmarks", "cli", "core", "examples", "probes", "reports", "workflows")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


class Manual(unittest.TestCase):
    def test_links_resolve(self):
        every = [(page, link) for page in PAGES for link in links(page)]
        self.assertGreater(len(every), len(PAGES))
        self.assertEqual([f"{p.name}: {link}" for p, link in every if not resolves(p, link)], [])

    def test_a_broken_link_is_seen(self):
        for link in ("docs/absent.md", "#absent", "docs/metrics.md#absent"):
            self.assertFalse(resolves(SOURCE / "README.md", link), link)

    def test_the_readme_lists_every_page(self):
        listed = links(SOURCE / "README.md")
        self.assertEqual([page.name for page in MANUAL if f"docs/{page.name}" not in listed], [])

    def test_pages_that_the_code_names_exist(self):
        files = [path for folder in CODE for path in (SOURCE / folder).rglob("*.[ch]")]
        for path in files:
            for name in re.findall(r"docs/[\w-]+\.md", path.read_text(encoding="utf-8")):
                self.assertTrue((SOURCE / name).exists(), f"{path}: {name}")


if __name__ == "__main__":
    main()
