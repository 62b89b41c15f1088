// Figure 7: a word lights up the regions that it attends to.

import { attentionPanel, isDescription } from "report/attention-panel.js";
import { wordsOf } from "report/corpus.js";
import { byId, element } from "report/dom.js";
import { showSwitch } from "report/switches.js";
import { choose, chosenExample, examples, view, watch } from "report/view.js";
import { spaced } from "report/words.js";

const KINDS = ["detected", "gold"];
let shown = { buttons: [], panels: [] };

const attends = (example, regions) => KINDS.includes(regions) && example?.attention[regions].length;
const isLinked = (word) => Boolean(chosenExample().links[word]?.length);

function wordButton(text, word) {
  const className = isLinked(word) ? "word linked" : "word";
  // A real button would not let a reader select the sentence.
  const button = element("span", { role: "button", tabIndex: 0, className }, text);
  // Not pointerenter, which also fires when the page moves under a resting pointer.
  for (const name of ["pointermove", "focus", "click"]) {
    button.addEventListener(name, () => choose({ word }, { minor: true }));
  }
  return button;
}

function showExample(corpus) {
  const example = chosenExample();
  const regions = [view.regions, ...KINDS].find((kind) => attends(example, kind));
  const hasAny = examples().some((each) => KINDS.some((kind) => attends(each, kind)));
  byId("no-attention").hidden = hasAny;
  byId("attention-figure").hidden = !hasAny;
  byId("attention-example").hidden = !regions;
  byId("outside-sample").hidden = Boolean(regions);
  shown = { buttons: [], panels: [] };
  if (!regions) return;

  showSwitch("regions", regions, (kind) => attends(example, kind));
  const systems = example.attention[regions];
  byId("attention-keys").hidden = systems.every((system) => isDescription(example, regions, system));
  shown = {
    buttons: wordsOf(corpus.sentence(view.sentence).source).map(wordButton),
    panels: systems.map((system, place) => attentionPanel(example, regions, system, place)),
  };
  byId("attention-words").replaceChildren(...spaced(shown.buttons));
  byId("attention-panels").replaceChildren(...shown.panels.map(({ panel }) => panel));
}

function showWord() {
  const { buttons, panels } = shown;
  // The last word of the first phrase is usually its noun.
  const noun = buttons.findIndex((_, word) => isLinked(word) && !isLinked(word + 1));
  const word = buttons[view.word] ? view.word : Math.max(0, noun);
  buttons.forEach((button, place) => (button.ariaPressed = place === word));
  for (const { draw } of panels) draw(word);
}

export function startAttention() {
  watch(["sentence", "regions"], showExample);
  watch(["sentence", "regions", "word"], showWord);
}
