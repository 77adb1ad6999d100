// Sorting, folding, help and the theme switch. The report can be read in full without them.
"use strict";

// ---- Tables: the rows as a forest, in which a flat table has only roots.

function readForest(body) {
    const top = { depth: -1, children: [] };
    const path = [top];
    for (const [order, row] of [...body.rows].entries()) {
        const depth = Number(row.style.getPropertyValue("--depth"));
        while (path[path.length - 1].depth >= depth) path.pop();
        const node = { row, depth, order, open: true, children: [] };
        path[path.length - 1].children.push(node);
        path.push(node);
    }
    return top;
}

function walk(node, visit) {
    for (const child of node.children) {
        visit(child, node);
        walk(child, visit);
    }
}

function showOpenRows(top) {
    walk(top, (node, parent) => {
        node.row.hidden = parent !== top && (parent.row.hidden || !parent.open);
    });
}

// A long tree starts with as many levels open as make about this many rows.
const ROWS_AT_FIRST = 150;

function foldDeepLevels(top) {
    let level = top.children;
    for (let shown = level.length; level.length > 0; ) {
        const next = level.flatMap((node) => node.children);
        shown += next.length;
        if (shown > ROWS_AT_FIRST) for (const node of level) node.open = false;
        level = next;
    }
    showOpenRows(top);
}

function addFolds(top) {
    walk(top, (node) => {
        if (node.children.length === 0) return;
        const cell = node.row.cells[0];
        const fold = document.createElement("button");
        fold.className = "fold";
        fold.setAttribute("aria-label", "Rows under " + cell.textContent);
        fold.setAttribute("aria-expanded", String(node.open));
        fold.addEventListener("click", () => {
            node.open = !node.open;
            fold.setAttribute("aria-expanded", String(node.open));
            showOpenRows(top);
        });
        cell.prepend(fold);
    });
}

const collator = new Intl.Collator("en", { numeric: true });

// Null where there is no value: such rows come last in either direction.
function sortKey(cell) {
    if (cell.dataset.v !== undefined) return Number(cell.dataset.v);
    return cell.querySelector(".unknown") || cell.textContent === "" ? null : cell.textContent;
}

function compareKeys(a, b, sign) {
    if (a === null || b === null) return (a === null) - (b === null);
    const numbers = typeof a === "number" && typeof b === "number";
    return sign * (numbers ? a - b : collator.compare(a, b));
}

// A sign of 0 restores the report's own order. Rows move only among their siblings.
function sortRows(body, top, column, sign) {
    const compare = (a, b) => (sign && compareKeys(a.key, b.key, sign)) || a.order - b.order;
    walk(top, (node) => (node.key = sortKey(node.row.cells[column])));
    top.children.sort(compare);
    walk(top, (node) => {
        node.children.sort(compare);
        body.append(node.row);
    });
}

function addSorting(table, top) {
    const headers = [...table.tHead.rows[0].cells];
    const names = { 1: "ascending", "-1": "descending" };
    for (const [column, header] of headers.entries()) {
        const first = header.classList.contains("num") ? -1 : 1;
        const sort = () => {
            const now = header.getAttribute("aria-sort");
            const sign = now === null ? first : now === names[first] ? -first : 0;
            for (const other of headers) other.removeAttribute("aria-sort");
            if (sign) header.setAttribute("aria-sort", names[sign]);
            sortRows(table.tBodies[0], top, column, sign);
        };
        header.querySelector(".term").setAttribute("role", "button");
        header.addEventListener("click", sort);
        header.addEventListener("keydown", (event) => {
            if (event.key !== "Enter" && event.key !== " ") return;
            event.preventDefault();
            sort();
        });
    }
}

// ---- Help: one box, outside the tables so that their scrolling cannot clip it.

function addHelp() {
    const tip = document.createElement("div");
    Object.assign(tip, { id: "tip", hidden: true });
    tip.setAttribute("role", "tooltip");
    document.body.append(tip);
    for (const element of document.querySelectorAll("[title]")) {
        if (element.title) element.setAttribute("aria-description", element.title);
        element.removeAttribute("title");
    }
    const show = (target) => {
        const owner = target?.closest?.("[aria-description]");
        tip.hidden = !owner;
        if (!owner) return;
        tip.textContent = owner.getAttribute("aria-description");
        const box = owner.getBoundingClientRect();
        const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
        const above = box.top - tip.offsetHeight - 8;
        tip.style.left = Math.max(8, Math.min(box.left, room)) + "px";
        tip.style.top = (above >= 8 ? above : box.bottom + 8) + "px";
    };
    // Tab may scroll to reach a name, and so move the page under the mouse. Its help must stay.
    const focused = () => document.querySelector(":focus-visible");
    document.addEventListener("scroll", () => show(focused()), true);
    document.addEventListener("mouseover", (event) =>
        show(event.target.closest("[aria-description]") ?? focused()),
    );
    document.addEventListener("focusin", (event) => show(event.target));
    document.addEventListener("focusout", () => show(null));
    document.addEventListener("keydown", (event) => event.key === "Escape" && show(null));
}

// ---- Layout that CSS cannot do.

// A browser would break a line after any hyphen, so that "--ranks" reads as "--" and "ranks".
function keepFlagsWhole() {
    const sentences =
        ".subtitle, .notice, .verdicts li, .findings p, .paste code, .note, dd, td > .long";
    const flag = (text) =>
        Object.assign(document.createElement("span"), { className: "flag", textContent: text });
    for (const { lastChild: text } of document.querySelectorAll(sentences)) {
        const parts = text instanceof Text ? text.data.split(/( )(--?[a-z]\S*)/i) : [];
        if (parts.length > 1)
            text.replaceWith(...parts.map((part, index) => (index % 3 === 2 ? flag(part) : part)));
    }
}

function fadeWhereThereIsMore() {
    const mark = (box) =>
        box.classList.toggle("more", box.scrollWidth - box.clientWidth - box.scrollLeft > 2);
    const sizes = new ResizeObserver((entries) => entries.forEach((entry) => mark(entry.target)));
    for (const box of document.querySelectorAll(".links, .scroll, .plot")) {
        box.addEventListener("scroll", () => mark(box), { passive: true });
        box.addEventListener("click", () => mark(box)); // folding changes a table's width
        sizes.observe(box);
    }
}

// ---- The bar at the top.

function addThemeSwitch() {
    const button = document.getElementById("theme");
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)");
    const darken = (dark) => (button.ariaPressed = root.classList.toggle("dark", dark));
    darken(system.matches);
    system.addEventListener("change", () => darken(system.matches));
    button.addEventListener("click", () => darken(!root.classList.contains("dark")));
    button.hidden = false;
}

function followSections() {
    const links = [...document.querySelectorAll("nav a")];
    const mark = () => {
        const top = (link) => document.getElementById(link.hash.slice(1)).getBoundingClientRect().top;
        const current = links.filter((link) => top(link) < 200).pop() ?? links[0];
        if (current.ariaCurrent) return;
        for (const link of links) link.ariaCurrent = link === current ? "true" : null;
        const bar = current.parentElement;
        const margin = (bar.clientWidth - current.offsetWidth) / 2;
        bar.scrollLeft = current.offsetLeft - bar.offsetLeft - margin;
    };
    addEventListener("scroll", mark, { passive: true });
    mark();
}

addThemeSwitch();
for (const table of document.querySelectorAll("table")) {
    const forest = readForest(table.tBodies[0]);
    foldDeepLevels(forest);
    addFolds(forest);
    addSorting(table, forest);
}
keepFlagsWhole();
fadeWhereThereIsMore();
addHelp();
followSections();
