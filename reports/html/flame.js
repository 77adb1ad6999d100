// Zoom and search in a flame graph, whose boxes stand in the order of their tree.
"use strict";

function readBoxes(graph) {
    const path = [];
    return [...graph.children].map((element) => {
        const [x, w, depth] = ["--x", "--w", "--d"].map((name) =>
            Number(element.style.getPropertyValue(name)),
        );
        const box = { element, x, w, parent: path[depth - 1], name: element.textContent };
        path[depth] = box;
        return box;
    });
}

function isWithin(box, outer) {
    while (box && box !== outer) box = box.parent;
    return box === outer;
}

// What called `target` stays above it, at full width. Without a target, all is shown.
function zoomFlame(boxes, target) {
    const { x, w } = target ?? { x: 0, w: 1 };
    for (const box of boxes) {
        const above = Boolean(target) && box !== target && isWithin(target, box);
        const width = above ? 1 : box.w / w;
        box.element.hidden = !above && !isWithin(box, target);
        box.element.classList.toggle("above", above);
        box.element.style.setProperty("--x", above ? 0 : (box.x - x) / w);
        box.element.style.setProperty("--w", width);
    }
}

// Returns the share of all time that is in a match. One within another counts once.
function searchFlame(boxes, text) {
    let share = 0;
    for (const box of boxes) {
        const found = text !== "" && box.name.toLowerCase().includes(text.toLowerCase());
        box.element.classList.toggle("found", found);
        if (found && !box.parent?.counted) share += box.w;
        box.counted = found || box.parent?.counted;
    }
    return share;
}

// The graph is one stop for Tab, and the arrow keys move within it.
function neighbourOf(boxes, box, key) {
    const row = boxes.filter((other) => other.parent === box.parent && !other.element.hidden);
    return {
        ArrowUp: box.parent,
        ArrowDown: boxes.find((other) => other.parent === box && !other.element.hidden),
        ArrowLeft: row[row.indexOf(box) - 1],
        ArrowRight: row[row.indexOf(box) + 1],
    }[key];
}

function addFlameControls(frame) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const boxes = readBoxes(frame.firstElementChild);
    const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
    const result = make("output");
    const reset = make("button", { textContent: "Show all", disabled: true });
    const controls = make("p", { className: "controls" });
    controls.append(search, result, make("span", { textContent: "Click a box to zoom." }), reset);
    frame.before(controls);

    let current = boxes[0];
    const moveTo = (box) => {
        if (box !== current) current.element.removeAttribute("tabindex");
        current = box;
        current.element.tabIndex = 0;
    };
    const zoom = (box) => {
        zoomFlame(boxes, box);
        moveTo(box ?? current);
        reset.disabled = !box;
    };
    moveTo(current);
    reset.addEventListener("click", () => zoom());
    frame.addEventListener("click", (event) => {
        const box = boxes.find(({ element }) => element === event.target);
        if (box) zoom(box);
    });
    frame.addEventListener("keydown", (event) => {
        if (event.key === "Enter") zoom(current);
        if (event.key === "Escape") zoom();
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        moveTo(neighbourOf(boxes, current, event.key) ?? current);
        current.element.focus();
    });
    search.addEventListener("input", () => {
        const percent = 100 * searchFlame(boxes, search.value.trim());
        const found = percent ? `${percent.toFixed(percent < 1 ? 2 : 1)}% of all time` : "No match";
        result.value = search.value.trim() && found;
    });
}

document.querySelectorAll(".flame").forEach(addFlameControls);
