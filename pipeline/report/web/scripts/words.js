// Sentences as elements, a word each, with the marks that the legend explains.

import { wordsOf } from "report/corpus.js";
import { element } from "report/dom.js";

// Real spaces, so that a copied sentence has them.
export const spaced = (words) => words.flatMap((word, place) => (place ? [" ", word] : [word]));

// A word is marked only if the other translation has it nowhere.
export function wordSpans({ text, withWrongPicture, byBaseline }) {
  const lacks = (other, word) => other !== undefined && !wordsOf(other).includes(word);
  return wordsOf(text).map((word) => {
    const span = element("span", { className: "word" }, word);
    span.classList.toggle("changed", lacks(withWrongPicture, word));
    span.classList.toggle("unlike", lacks(byBaseline, word));
    return span;
  });
}

// A label and its words, for a list of the class `lines`.
export function labelledLine(label, spans, remark) {
  const words = element("dd", {}, ...spaced(spans));
  if (!spans.length) words.append(element("small", {}, "(no words)"));
  if (remark) words.append(element("small", {}, remark));
  return element("div", {}, element("dt", {}, label), words);
}

export function labelledReferences({ references }) {
  const label = (index) => (references.length > 1 ? `reference ${index + 1}` : "reference");
  return references.map((text, index) => ({ label: label(index), text }));
}
