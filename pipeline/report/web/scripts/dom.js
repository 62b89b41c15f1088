// Finding and making elements. All text reaches the page as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// One listener serves every element that matches, including those that are made later.
export function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(selector);
    if (target) act(target, event);
  });
}

export function isOnScreen(part) {
  const { top, bottom, height } = part.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

// A disabled button would drop the keyboard's focus, so `heir` takes it.
export function setDisabled(button, disabled, heir) {
  if (disabled && button === document.activeElement) heir.focus({ preventScroll: true });
  button.disabled = disabled;
}

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
