// The strip of examples above each live figure.

import { data } from "report/data.js";
import { all, element } from "report/dom.js";
import { showSwitch } from "report/switches.js";
import { examples, watch } from "report/view.js";

function exampleButton({ number, image }, corpus) {
  const title = corpus.sentence(number).source;
  const button = element("button", { type: "button", value: number, title });
  button.ariaLabel = `Sentence ${number}`;
  button.dataset.set = "sentence";
  if (image) button.append(element("img", { src: data.pictures[image], alt: "" }));
  button.append(element("span", {}, number));
  return button;
}

export function startPickers() {
  watch([], (corpus) => {
    for (const picker of all(".picker")) {
      picker.replaceChildren(...examples().map((example) => exampleButton(example, corpus)));
    }
  });
  watch(["sentence"], () => showSwitch("sentence"));
}
