"""Real reports in a real browser: no fault, no request, and everything that a reader can do."""

import http.server
import os
import sqlite3
import sys
import threading
import time
import unittest

import chromium
from harness import TINY, Case, main

LOG = """\
#                                     out-of-place                in-place
#  size  count   type  redop  root   time  algbw  busbw  #wrong   time  algbw  busbw  #wrong
#   (B)  (elements)                  (us)  (GB/s) (GB/s)          (us)  (GB/s) (GB/s)
8 2 float sum -1 {0} 0.00 0.00 0 {0} 0.00 0.00 0
16 4 float sum -1 {0} 0.00 0.00 0 {0} 0.00 0.00 0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0
"""
# Label, microseconds and nodes. As text, neither the times nor the nodes would be in order.
RUNS = (("a", 900, ",nodes=16"), ("b", 12000, ""), ("c", 8000, ",nodes=128"), ("d", 70, ",nodes=2"))
LONG_NAME = "unbroken" * 15
RUNS_TABLE = "table[aria-label='Runs']"
TREE = "table[aria-label='Kernels by layer']"
TAB, ENTER, ESCAPE, RIGHT = "\ue004", "\ue007", "\ue00c", "\ue014"
# main calls solve for 6 s, of which it calls itself for 2, and load for 2. It spins for 2 s more.
STACKS = """
    DELETE FROM samples_by_bucket;
    DELETE FROM samples; DELETE FROM frames; DELETE FROM sites; DELETE FROM functions;
    DELETE FROM modules; INSERT INTO modules (id, path) VALUES (0, '/bin/program');
    INSERT INTO functions (id, module, name, category) VALUES (0, 0, 'main', 'binary'),
        (1, 0, 'solve', 'binary'), (2, 0, 'load', 'binary'), (3, 0, 'wait', 'binary');
    INSERT INTO sites (id, function, waiting) SELECT id, id, name = 'wait' FROM functions;
    INSERT INTO frames (id, parent, function) VALUES (0, -1, 0), (1, 0, 1);
    INSERT INTO samples (thread, site, caller, samples, time_s)
        VALUES (0, 1, 0, 400, 4), (0, 1, 1, 200, 2), (0, 2, 0, 200, 2), (0, 3, 0, 200, 2);
"""
# The name of each box that can be seen below the program's, with its edges in percent.
READ_FLAME = """
    const graph = document.querySelector(".flame > div"), whole = graph.getBoundingClientRect();
    const percent = (x) => Math.round((100 * (x - whole.left)) / whole.width);
    return [...graph.querySelectorAll(arguments[0])]
        .map((box) => [box.textContent, box.getBoundingClientRect()])
        .filter(([, box]) => box.width > 0 && box.top > whole.top + 30)
        .map(([name, box]) => `${name} ${percent(box.left)}-${percent(box.right)}`).join(", ");
"""

# For each row: its name, how far that is indented, a column's text, and whether it can be seen.
READ_ROWS = """
    const [selector, title] = arguments, table = document.querySelector(selector);
    const column = [...table.tHead.rows[0].cells].findIndex((th) => th.textContent === title);
    return [...table.tBodies[0].rows].map((row) => [
        row.cells[0].textContent, parseFloat(getComputedStyle(row.cells[0]).paddingLeft),
        row.cells[column].textContent, row.getClientRects().length > 0]);
"""
FIND_HEADER = """
    const [selector, title] = arguments;
    return [...document.querySelectorAll(selector + " th > *")]
        .find((name) => name.textContent === title);
"""
TOO_WIDE = """
    return [...document.querySelectorAll(arguments[0])]
        .filter((box) => box.scrollWidth > box.clientWidth + 1)
        .map((box) => box.tagName + " " + box.innerText.slice(0, 60));
"""


def setUpModule():
    global browser, pages
    maker = Case()
    maker.setUp()
    unittest.addModuleCleanup(maker.doCleanups)
    pages = make_pages(maker)
    browser = chromium.Chromium()
    unittest.addModuleCleanup(browser.close)


def make_pages(maker):
    logs = []
    for label, time_us, nodes in RUNS:
        (maker.folder / f"{label}.log").write_text(LOG.format(time_us))
        logs.append(f"{label}.log:label={label}{nodes}")
    (maker.folder / LONG_NAME).write_text(LOG.format(50))
    engine = ("-m", TINY, "-t", 1, "--events", "none")
    commands = {
        "run": (
            "run",
            "--keep-command",
            *engine,
            "-p",
            LONG_NAME,
            "-n",
            4,
            "--ignore-eos",
            "--profile",
            "run.ifp",
        ),
        "replicas": ("batched-bench", *engine, "-npp", 2, "-ntg", 2, "-npl", "2,3", "-dp", 2),
        "machine": ("machine", "--no-measure"),
        "import": ("coll", "import", *logs),
    }
    for name, words in commands.items():
        maker.inferprof(*words, "--html", f"{name}.html")
    with sqlite3.connect(maker.folder / "run.ifp") as database:
        database.executescript(STACKS)
    maker.inferprof("report", "run.ifp", "-o", "run.html")
    maker.inferprof("compare", "run.ifp", "run.ifp", "-o", "compare.html")
    maker.inferprof("coll", "check", LONG_NAME, "-o", "check.html")
    return {path.stem: path for path in maker.folder.glob("*.html")}


class Listener(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.set()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Report(Case):
    def open(self, name, width=1400):
        browser.resize(width)
        browser.emulate()
        browser.open(pages[name])
        self.addCleanup(lambda: self.assertEqual(browser.faults(), []))

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "it never happened")
            time.sleep(0.02)

    def click(self, element):
        browser.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def sorted_runs(self, title):
        self.click(browser.run(FIND_HEADER, RUNS_TABLE, title))
        return self.runs()

    def runs(self):
        return "".join(name[0] for name, *_ in browser.run(READ_ROWS, RUNS_TABLE, "Run"))

    def tree(self):
        """Each row's path from its root, with its calls and whether it can be seen."""
        rows, above = {}, []
        for name, indent, calls, seen in browser.run(READ_ROWS, TREE, "Calls"):
            above = [step for step in above if step[0] < indent] + [(indent, name)]
            rows[tuple(name for _, name in above)] = int(calls.replace(",", "")), seen
        return rows

    def is_dark(self):
        colour = browser.run("return getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    def test_each_page_loads_cleanly_and_fits_a_phone(self):
        self.assertEqual(len(pages), 6)
        for name in pages:
            with self.subTest(name):
                self.open(name, 390)
                self.assertEqual(browser.faults(), [])
                self.assertEqual(
                    browser.run(TOO_WIDE, "html, .card, .tile, .findings li, .plot"), []
                )

    def test_numbers_sort_as_numbers_and_unknowns_come_last(self):
        self.open("import")
        orders = [self.sorted_runs("Time at smallest") for _ in range(3)]
        self.assertEqual(orders, ["bcad", "dacb", "abcd"])
        self.assertEqual([self.sorted_runs("Nodes") for _ in range(2)], ["cadb", "dacb"])
        browser.run(FIND_HEADER, RUNS_TABLE, "Run").send_keys(ENTER, " ")
        self.assertEqual(self.runs(), "dcba")

    def test_a_tree_sorts_among_siblings(self):
        self.open("run")
        before = self.tree()
        self.assertEqual(max(map(len, before)), 3)
        for descending in (True, False):
            self.click(browser.run(FIND_HEADER, TREE, "Calls"))
            rows = self.tree()
            self.assertEqual(rows, before)
            for parent in {path[:-1] for path in rows}:
                calls = [calls for path, (calls, _) in rows.items() if path[:-1] == parent]
                self.assertEqual(calls, sorted(calls, reverse=descending), parent)

    def test_a_fold_hides_its_rows_and_keeps_those_within_it(self):
        def hidden():
            return {path for path, (_, seen) in self.tree().items() if not seen}

        def under(*parent):
            return {path for path in self.tree() if path[:-1][: len(parent)] == parent}

        self.open("run")
        self.assertEqual(hidden(), set())
        self.click(browser.find(f"{TREE} [aria-label='Rows under qkv']"))
        self.assertEqual(hidden(), under("decode", "qkv"))
        self.assertTrue(hidden())
        outer = browser.find(f"{TREE} [aria-label='Rows under decode']")
        self.click(outer)
        self.assertEqual(
            (hidden(), outer.get_attribute("aria-expanded")), (under("decode"), "false")
        )
        outer.send_keys(ENTER)
        self.assertEqual(hidden(), under("decode", "qkv"))

    def test_the_flame_graph_zooms_and_searches(self):
        def boxes(selector="div"):
            return browser.run(READ_FLAME, selector)

        self.open("run")
        whole = "main 0-80, solve 0-60, solve 0-20, load 60-80, main 80-100, wait 80-100"
        self.assertEqual((boxes(), boxes(".apart")), (whole, "main 80-100, wait 80-100"))
        self.click(
            browser.find(".flame [aria-description^='solve: 6'][aria-description$=', 60.0%']")
        )
        self.assertEqual(boxes(), "main 0-100, solve 0-100, solve 0-33")
        self.click(browser.find(".controls button"))
        self.assertEqual(boxes(), whole)

        browser.find(".flame [tabindex]").send_keys(RIGHT)
        browser.press(ENTER)
        self.assertEqual(boxes(), "main 0-100, load 0-100")
        browser.press(ESCAPE)
        self.assertEqual(boxes(), whole)

        browser.find(".controls input").send_keys("SOLV")
        self.assertEqual(boxes(".found"), "solve 0-60, solve 0-20")
        self.assertEqual(browser.find(".controls output").text, "60.0% of all time")
        browser.find(".controls input").send_keys("(")
        self.assertEqual(browser.find(".controls output").text, "No match")

    def test_the_theme_follows_the_system_and_the_switch_and_paper_is_light(self):
        self.open("import")
        self.assertFalse(self.is_dark())
        browser.find("#theme").click()
        self.assertTrue(self.is_dark())
        browser.find("#theme").send_keys(ENTER)
        self.assertFalse(self.is_dark())
        browser.emulate(theme="dark")
        self.until(self.is_dark)
        browser.emulate("print", "dark")
        self.assertFalse(self.is_dark())

    def test_the_bar_is_one_line_and_the_keyboard_reaches_sections_and_help(self):
        self.open("run", 900)
        tops = browser.run("return [...document.links].map((link) => link.offsetTop)")
        self.assertEqual(len(set(tops)), 1)
        link = browser.find("nav [href='#section-kernels']")
        link.send_keys(ENTER)
        self.until(lambda: link.get_attribute("aria-current"))
        browser.press(TAB)
        self.assertTrue(browser.run("return document.activeElement.closest('#section-kernels')"))
        self.assertTrue(browser.find("#tip").is_displayed())

    def test_a_command_is_copied_as_it_was_typed(self):
        self.open("run", 390)
        select = "getSelection().selectAllChildren(arguments[0]); return getSelection().toString()"
        self.assertIn(
            f" -p {LONG_NAME} -n 4 --ignore-eos ", browser.run(select, browser.find("dd.code"))
        )

    def test_planted_faults_are_caught(self):
        def plant(page, markup, *expected):
            path = self.folder / "planted.html"
            path.write_text(page.replace("</main>", markup + "</main>"), encoding="utf-8")
            browser.open(path)
            faults = []

            def all_seen():
                faults.extend(browser.faults())
                return all(any(part in fault for fault in faults) for part in expected)

            self.until(all_seen)

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Listener)
        server.asked = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/planted.png"
        page = pages["check"].read_text(encoding="utf-8")

        markup = f"<script>planted()</script><img src='{url}'><p style='width:9999px'>wide</p>"
        plant(page, markup, "planted is not defined", "Content Security Policy")
        self.assertFalse(server.asked.is_set(), "the page's own policy must stop a request")
        self.assertTrue(browser.run(TOO_WIDE, "html"))
        plant(page.replace("Content-Security-Policy", "none"), markup, f"request: {url}")
        self.until(server.asked.is_set)


if __name__ == "__main__":
    if lacking := chromium.missing():
        print("Cannot test in a browser without:", *lacking)
        sys.exit(1 if os.environ.get("INFERPROF_TEST_NEED_BROWSER") else 77)
    main()
