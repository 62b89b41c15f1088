// Light, dark, or the system's. It is the reader's own choice, so it stays out of the address.

import { byId } from "report/dom.js";

const KEY = "simmt-theme";

// A browser may refuse storage to a file. The choice then lasts until the page is closed.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export function startTheme() {
  const choice = byId("theme");
  const show = () => (document.documentElement.dataset.theme = choice.value);
  choice.value = withStorage((storage) => storage.getItem(KEY)) ?? "system";
  choice.addEventListener("change", () => {
    withStorage((storage) => storage.setItem(KEY, choice.value));
    show();
  });
  show();
}
