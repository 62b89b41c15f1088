// The controls that set a key of the view, and the parts for one language, split or policy.

import { readAddress } from "report/address.js";
import { data } from "report/data.js";
import { all, onClick } from "report/dom.js";
import { choose, view, watch } from "report/view.js";

export function showSwitch(key, pressed = view[key], isOffered = () => true) {
  for (const button of all(`[data-set="${key}"]`)) {
    button.ariaPressed = button.value === String(pressed);
    button.disabled = !isOffered(button.value);
  }
  for (const list of all(`[data-list="${key}"]`)) {
    for (const option of list.options) option.disabled = !option.value || !isOffered(option.value);
    list.value = pressed;
    list.value ||= ""; // a list that lacks it shows its title
  }
}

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
}

export function startSwitches() {
  onClick("[data-set]", (button) => choose({ [button.dataset.set]: button.value }));
  for (const list of all("[data-list]")) {
    list.addEventListener("change", () => choose({ [list.dataset.list]: list.value }));
  }
  onClick('a[href^="#"]', (link, event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // it opens in a new tab
    event.preventDefault();
    const { place, fields } = readAddress(link.hash);
    choose(fields, { place });
  });
  watch(["policy"], showChosenParts);
}
