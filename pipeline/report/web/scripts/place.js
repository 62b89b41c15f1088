// Which part of the page the reader is at.

import { all, byId, isOnScreen } from "report/dom.js";

// The last of the parts that starts in the window's upper third, or above it.
function reached(selector) {
  const parts = all(selector).filter(isOnScreen);
  return parts.findLast((part) => part.getBoundingClientRect().top < innerHeight / 3);
}

export const currentPlace = () => reached("main section, main figure[id]")?.id ?? "";

export function scrollToPlace(place) {
  if (place) byId(place)?.scrollIntoView();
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
