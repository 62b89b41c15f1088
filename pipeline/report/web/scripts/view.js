// What the reader has chosen. It is kept in the address, and the parts of the page watch it.

import { onAddressChange, pushAddress, readAddress, replaceAddress } from "report/address.js";
import { loadCorpus } from "report/corpus.js";
import { data } from "report/data.js";
import { currentPlace, goToPlace, keepingPlace, sentencePlace } from "report/place.js";

// Null leaves the choice to the figure.
const DEFAULTS = {
  ...{ lang: null, split: null, policy: null },
  ...{ sentence: null, word: null, regions: "detected", step: null },
  ...{ find: "", within: "all", order: "number", of: null, over: null, variants: "no", page: 1 },
};
const NUMBERS = ["sentence", "word", "step", "page"];
// A key returns to its default when one of these changes.
const RESET_BY = {
  word: ["sentence"],
  step: ["lang", "split", "policy", "sentence"],
  page: ["split", "find", "within", "order", "of", "over"],
};

export const view = {};
export const examples = () => data.examples[view.lang][view.split];
export const chosenExample = () => examples().find(({ number }) => number === view.sentence);

const watchers = [];
const leftAt = new Map(); // by split, the sentence and word that were chosen there

// `draw` gets the corpus, at the start and whenever one of the keys has changed.
export function watch(keys, draw) {
  watchers.push({ keys: ["lang", "split", ...keys], draw, drawn: null });
}

async function redraw() {
  const { lang, split } = view;
  document.body.ariaBusy = true;
  const corpus = await loadCorpus(lang, split);
  if (lang !== view.lang || split !== view.split) return; // a later choice is on its way
  if (!corpus.sentence(view.sentence)) view.sentence = examples()[0]?.number ?? null;
  keepingPlace(() => {
    for (const watcher of watchers) {
      const values = JSON.stringify(watcher.keys.map((key) => view[key]));
      if (values !== watcher.drawn) watcher.draw(corpus);
      watcher.drawn = values;
    }
  });
  document.body.ariaBusy = false;
}

// An address may come from another report, so whatever this one lacks is replaced.
function assign(fields) {
  for (const [key, value] of Object.entries(fields)) {
    if (!Object.hasOwn(DEFAULTS, key)) continue;
    if (!NUMBERS.includes(key)) view[key] = value;
    else view[key] = /^\d+$/.test(value) ? Number(value) : DEFAULTS[key];
  }
  if (!Object.hasOwn(data.splits, view.lang)) view.lang = data.start.lang;
  if (!data.policies.includes(view.policy)) view.policy = data.start.policy;
  const splits = data.splits[view.lang];
  view.split = [view.split, data.start.split, splits[0]].find((split) => splits.includes(split));
}

export const chosenFields = (keys = Object.keys(view)) =>
  keys.filter((key) => view[key] !== DEFAULTS[key]).map((key) => [key, view[key]]);

const notePlace = () => replaceAddress(currentPlace(), chosenFields());

// Back undoes a choice, but passes over a `minor` one. With a `place`, the reader goes there.
export async function choose(changes, { minor = false, place } = {}) {
  const before = { ...view };
  const position = examples().indexOf(chosenExample());
  assign(changes);
  const changed = (key) => view[key] !== before[key];
  if (!place && !Object.keys(view).some(changed)) return;
  for (const [key, causes] of Object.entries(RESET_BY)) {
    if (causes.some(changed)) view[key] = DEFAULTS[key];
  }
  if (changed("split")) {
    leftAt.set(before.split, { sentence: before.sentence, word: before.word });
    const samePosition = { sentence: (examples()[position] ?? examples()[0])?.number, word: null };
    assign(leftAt.get(view.split) ?? samePosition);
  }
  (minor ? replaceAddress : pushAddress)(place ?? currentPlace(), chosenFields());
  await redraw();
  if (place) goToPlace(place);
  else notePlace(); // the sentence that was in sight may have left the list
}

// An address that names a sentence opens at that sentence, in the list or in a figure.
async function open(place, fields, pageWith) {
  const searched = place === "sentences" && view.find.trim().match(/^#?(\d+)$/);
  const [, listed] = searched || place.match(/^sentence-(\d+)$/) || [];
  if (listed) {
    view.page = pageWith(Number(listed));
    await redraw();
    goToPlace(sentencePlace(listed), "sentences");
  } else {
    goToPlace(fields.sentence ? `${place}-figure` : place, place);
  }
}

// `pageWith` gives the page of the list on which a sentence is.
export async function startView(pageWith) {
  async function followAddress(isNew) {
    const { place, fields } = readAddress();
    assign({ ...DEFAULTS, ...fields });
    await redraw();
    if (isNew) await open(place, fields, pageWith);
  }
  onAddressChange(followAddress);
  await followAddress(true);
  addEventListener("scroll", notePlace, { passive: true });
}
