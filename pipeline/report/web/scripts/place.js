// Which part of the page the reader is at. A place is the id of a section, a figure or a sentence.

import { all, byId, isOnScreen } from "report/dom.js";

export const sentencePlace = (number) => `sentence-${number}`;

// The last of the parts that starts in the window's upper third, or above it.
function reached(selector) {
  const parts = all(selector).filter(isOnScreen);
  return parts.findLast((part) => part.getBoundingClientRect().top < innerHeight / 3);
}

// The first sentence of the list that is not yet mostly under the bar.
function sentenceInSight() {
  const middle = ({ top, bottom }) => (top + bottom) / 2;
  const isClear = (item) => middle(item.getBoundingClientRect()) > byId("bar").offsetHeight;
  return all("#found li").find(isClear);
}

export function currentPlace() {
  const part = reached("main section, main figure[id], #found");
  return (part?.id === "found" ? (sentenceInSight() ?? byId("sentences")) : part)?.id ?? "";
}

// To the first of the places that is shown. The keyboard goes on from there, as after any link.
export function goToPlace(...places) {
  const part = places.map(byId).find((each) => each?.offsetHeight);
  if (!part) return;
  const start = part.querySelector("h2, h3") ?? part;
  if (!start.hasAttribute("tabindex")) start.tabIndex = -1;
  start.focus({ preventScroll: true });
  part.scrollIntoView();
}

// A redraw may change the height of what lies above. The reader's section stays where it is.
export function keepingPlace(redraw) {
  const focused = document.activeElement.closest("section");
  const section = focused && isOnScreen(focused) ? focused : reached("main section");
  const before = section?.getBoundingClientRect().top;
  redraw();
  if (section) scrollBy(0, section.getBoundingClientRect().top - before);
}

// The bar wraps on a narrow screen, and what is scrolled to must clear it.
export function measureBar() {
  const bar = byId("bar");
  const note = () => document.body.style.setProperty("--bar-height", `${bar.offsetHeight}px`);
  new ResizeObserver(note).observe(bar);
  note();
}
