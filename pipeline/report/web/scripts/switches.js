// The buttons that set a key of the view, and the parts for one language, split or policy.

import { data } from "report/data.js";
import { all, onClick } from "report/dom.js";
import { choose, view, watch } from "report/view.js";

export function showSwitch(key, pressed = view[key], isOffered = () => true) {
  for (const button of all(`[data-set="${key}"]`)) {
    button.ariaPressed = button.value === String(pressed);
    button.disabled = !isOffered(button.value);
  }
}

function showChosenParts() {
  for (const part of all("[data-lang], [data-policy]")) {
    part.hidden = Object.entries(part.dataset).some(([key, own]) => view[key] !== own);
  }
  showSwitch("lang");
  showSwitch("split", view.split, (split) => data.splits[view.lang].includes(split));
  showSwitch("policy");
}

export function startSwitches() {
  onClick("[data-set]", (button) => choose({ [button.dataset.set]: button.value }));
  onClick('a[href^="#"]', (link, event) => {
    event.preventDefault();
    choose({}, { place: link.hash.slice(1) });
  });
  watch(["policy"], showChosenParts);
}
