// The address, as `#PLACE?key=value&...`, and the browser's history.

// Browsers refuse to rewrite the address many times a second, as a held key would.
const PAUSE = 120;
const OURS = "report";
let pending = null;

export function readAddress(hash = location.hash) {
  const [, place, query] = hash.match(/^#?([^?]*)\??(.*)/);
  const decoded = new URLSearchParams(`place=${place}`).get("place");
  return { place: decoded, fields: Object.fromEntries(new URLSearchParams(query)) };
}

export const addressOf = (place, fields) =>
  `#${encodeURIComponent(place)}?${new URLSearchParams(fields)}`;

function flush() {
  if (pending) history.replaceState(OURS, "", pending);
  pending = null;
}

// For small moves, which Back should pass over.
export function replaceAddress(place, fields) {
  if (!pending) setTimeout(flush, PAUSE);
  pending = addressOf(place, fields);
}

export function pushAddress(place, fields) {
  flush();
  history.pushState(OURS, "", addressOf(place, fields));
}

// `follow` learns whether the address is new. If not, the browser knows where it was scrolled to.
export function onAddressChange(follow) {
  history.replaceState(OURS, "");
  addEventListener("popstate", ({ state }) => {
    pending = null;
    history.replaceState(OURS, "");
    follow(state !== OURS);
  });
}
