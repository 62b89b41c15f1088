// The live page: what is typed goes to a card for each model.

import { Card, language } from "./card.js";
import { watch } from "./connection.js";
import { byId } from "./dom.js";
import { offerPictures } from "./picture.js";

const PAUSE = 1000; // milliseconds
const STOP = /[.!?…]["'”’»)\]]*$/gmu;
const PLAIN_STOP = /(?:\p{L}{2}|["'”’»)\]])[.!?]$|[.!?]["”»]$/u; // unlike that of "3.50" or "U.S."

let cards = [];
let pause, describing;

// The last word is held back until a space follows, so that correcting it restarts nothing.
// After a stop the space is supplied: at once where the word is surely whole, or else in a pause.
function completed(typed, hasPaused) {
  const isQuoting = typed.split("\n").at(-1).split(/["“”]/).length % 2 === 0;
  const isWhole = hasPaused || (PLAIN_STOP.test(typed) && !isQuoting);
  const text = typed.replace(STOP, (stop, at) => (isWhole || at + stop.length < typed.length ? `${stop} ` : stop));
  return text.slice(0, Math.max(text.lastIndexOf(" "), text.lastIndexOf("\n")) + 1);
}

function follow(hasPaused = false) {
  const typed = (byId("growing").dataset.text = byId("source").value);
  for (const card of cards) card.follow(completed(typed, hasPaused), hasPaused);
  clearTimeout(pause);
  const isInWord = /[\p{L}\p{N}]$/u.test(typed);
  if (!hasPaused && !isInWord) pause = setTimeout(() => follow(true), PAUSE);
}

function offerPolicies(models) {
  const radio = (policy) => document.querySelector(`[name=policy][value="${policy}"]`);
  const hasLearnt = models.some((model) => model.has_learnt_policy);
  radio("learnt").parentElement.hidden = !hasLearnt;
  byId("learnt-note").hidden = !hasLearnt;
  byId("policy").hidden = !models.some((model) => model.is_simultaneous);
  if (hasLearnt || !radio("learnt").checked) return;
  radio((models.find((model) => model.is_simultaneous) ?? models[0]).simultaneous_policy).checked = true;
}

watch((about) => {
  const { models } = about;
  for (const card of cards) card.close();
  cards = [];
  offerPolicies(models);
  byId("described").hidden = !models.some((model) => model.needs_description);
  offerPictures(about, () => cards.forEach((card) => card.model.needs_picture && card.restart()));
  const leader = models.find((model) => model.has_attention && model.needs_picture);
  cards = models.map((model) => new Card(model, model === leader || model.needs_description));
  byId("models").replaceChildren(...cards.map(({ node }) => node));
  byId("source").lang = models[0].source_lang;
  byId("prompt").textContent = `Type in ${language(models[0].source_lang)}`;
  follow();
});
// After Back, the browser puts the text back by itself.
byId("source").oninput = window.onpageshow = () => follow();
byId("policy").onchange = () => cards.forEach((card) => card.restart());
byId("description").oninput = () => {
  clearTimeout(describing);
  describing = setTimeout(() => cards.forEach((card) => card.model.needs_description && card.restart()), PAUSE / 3);
};
byId("clear").onclick = () => {
  byId("source").value = "";
  byId("source").focus();
  follow();
};
