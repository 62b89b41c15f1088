// A table that is wider than the screen says so, and shows no part of a number as if it were all.

import { all, element, onClick } from "report/dom.js";

const SLACK = 3; // pixels of a cell's padding that may be out of sight

// Each column's box, and the span beside the rows' labels in which the columns show.
function layoutOf(scroll) {
  const headings = [...scroll.querySelector("thead tr:last-child").cells];
  const [label, ...columns] = headings.map((each) => each.getBoundingClientRect());
  const [left, right] = [label.right, scroll.getBoundingClientRect().right];
  const before = columns.filter((box) => box.left < left - SLACK);
  const after = columns.filter((box) => box.right > right + SLACK);
  return { columns, left, right, before, after };
}

function hint(scroll) {
  if (!scroll.previousElementSibling.matches(".swipe")) {
    const button = (value) => element("button", { type: "button", className: "link", value });
    scroll.before(element("div", { className: "swipe" }, button("back"), button("on")));
  }
  return scroll.previousElementSibling;
}

const more = ({ length }) => `${length} more column${length > 1 ? "s" : ""}`;

function showEdges(scroll, { columns, left, right, before, after } = layoutOf(scroll)) {
  const [back, on] = hint(scroll).children;
  hint(scroll).hidden = !before.length && !after.length;
  [back.hidden, on.hidden] = [!before.length, !after.length];
  back.textContent = `← ${more(before)}`;
  on.textContent = `${before.length ? "" : "Swipe or press for "}${more(after)} →`;
  // A column that could never be seen whole must stay readable.
  const isCut = (box) => [...before, ...after].includes(box) && box.width < right - left;
  const cut = columns.map(isCut);
  for (const row of all("tbody:not([hidden]) tr:not(.block, .description)", scroll)) {
    all("td", row).forEach((cell, column) => cell.classList.toggle("cut", cut[column]));
  }
}

function turn(button) {
  const scroll = button.parentElement.nextElementSibling;
  const { left, right, before, after } = layoutOf(scroll);
  const distance = button.value === "on" ? after[0].left - left : before.at(-1).right - right;
  scroll.scrollBy(distance || (right - left) * (button.value === "on" ? 1 : -1), 0);
  showEdges(scroll);
  scroll.focus({ preventScroll: true }); // the button may be about to go
}

export function showWideTables() {
  // All are measured first, since measuring after each change would lay the page out again.
  const shown = all(".scroll").filter((each) => each.offsetWidth);
  shown.map(layoutOf).forEach((layout, index) => showEdges(shown[index], layout));
}

export function startWideTables() {
  for (const scroll of all(".scroll")) scroll.addEventListener("scroll", () => showEdges(scroll));
  addEventListener("resize", showWideTables);
  onClick(".swipe button", turn);
}
