// The controls that set a key of the view, and the parts for one language, split or policy.

import { readAddress } from "report/address.js";
import { data } from "report/data.js";
import { all, byId, onClick } from "report/dom.js";
import { choose, view, watch } from "report/view.js";

export function showSwitch(key, pressed = view[key], isOffered = () => true) {
  for (const button of all(`[data-set="${key}"]`)) {
    button.ariaPressed = button.value === String(pressed);
    button.disabled = !isOffered(button.value);
  }
}

// There may be dozens of adaptive policies, so they are in a list beside the buttons.
const adaptive = byId("adaptive-policy");

function showChosenParts() {
  for (const part of all("[data-lang], [data-policy]")) {
    part.hidden = Object.entries(part.dataset).some(([key, own]) => view[key] !== own);
  }
  for (const note of all(".unscored")) {
    const table = note.closest(".table");
    note.hidden = Boolean(table.querySelector("tbody:not([hidden])"));
    note.textContent = `This table has no scores under ${view.policy}.`;
  }
  showSwitch("lang");
  showSwitch("split", view.split, (split) => data.splits[view.lang].includes(split));
  showSwitch("policy");
  if (adaptive) {
    adaptive.value = view.policy;
    adaptive.value ||= "";
  }
}

export function startSwitches() {
  onClick("[data-set]", (button) => choose({ [button.dataset.set]: button.value }));
  adaptive?.addEventListener("change", () => choose({ policy: adaptive.value }));
  onClick('a[href^="#"]', (link, event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // it opens in a new tab
    event.preventDefault();
    const { place, fields } = readAddress(link.hash);
    choose(fields, { place });
  });
  watch(["policy"], showChosenParts);
}
