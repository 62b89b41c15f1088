// The assessor's page. It keeps nothing: the server says where the assessor is.

import { Slider } from "./slider.js";

const PATIENCE_MS = 30_000;
const element = (id) => document.getElementById(id);
const slider = new Slider(element("slider"), element("score"), () => {
  element("next").ariaDisabled = slider.score === null;
  isConfirmed = false;
  tell("");
});

let state; // the server's latest answer
let item; // the one that is shown, or null at the end
let shownAt;
let isBusy = false;
let isConfirmed = false; // Next was pressed, and the score has not been touched since

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const response = await fetch(`${location.pathname}/${path}`, {
    ...(body && { ...post, body: JSON.stringify(body) }),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

function tell(problem) {
  element("problem").textContent = item ? problem : "";
  element("failure").textContent = item ? "" : problem;
  if (problem) element("problem").scrollIntoView({ block: "nearest" });
}

// The picture is loaded first, so that no sentence is ever seen beside the last one's picture.
async function show(next, isWanted = () => true) {
  const picture = element("picture").cloneNode();
  picture.hidden = !next?.has_picture;
  let problem = "";
  if (!picture.hidden) {
    picture.src = `${location.pathname}/pictures/${next.position}`;
    await picture.decode().catch(() => (problem = "The picture did not arrive. Reload the page."));
  }
  if (!isWanted()) return false;
  element("picture").replaceWith(picture);

  [item, shownAt] = [next, performance.now()];
  element("item").hidden = !item;
  element("done").hidden = Boolean(item || state.is_replaced);
  element("replaced").hidden = !state.is_replaced;
  for (const id of ["count", "progress", "help"]) element(id).hidden = Boolean(state.is_replaced);
  element("reopen").hidden = !state.previous;
  element("count").textContent = `${item?.position ?? state.total} of ${state.total}`;
  Object.assign(element("progress"), { max: state.total || 1, value: state.judged });
  if (item) {
    element("source").textContent = item.source;
    element("candidate").textContent = item.text;
    element("back").disabled = !state.previous || item === state.previous;
    slider.reset(item.score);
  }
  tell(problem);
  element(item ? "slider" : state.is_replaced ? "farewell" : "thanks").focus({ preventScroll: true });
  scrollTo(0, 0);
  return true;
}

async function catchUp() {
  state = await ask("state");
  await show(state.due);
}

// Whatever is typed while an item is on the screen is meant for that item, so the page goes on only
// when the score that it shows is the one that is stored.
async function save() {
  while (isConfirmed) {
    const score = slider.score;
    const seconds = (performance.now() - shownAt) / 1000;
    const given = { position: item.position, score, seconds, is_correction: item.score !== null };
    item.score = score; // it may arrive although no answer does
    try {
      state = await ask("scores", given);
    } catch (error) {
      if (error.status !== 409) throw error;
      await catchUp();
      return tell(error.message);
    }
    shownAt = performance.now();
    if (await show(state.due, () => isConfirmed && slider.score === score)) return;
    element("back").disabled = true;
    tell(`The score ${score} is saved. Press Next to save the one that you see now.`);
  }
}

// One thing at a time, so that a second press of Enter scores nothing.
async function attempt(action, failure) {
  if (isBusy) return;
  isBusy = document.body.ariaBusy = true;
  try {
    await action();
  } catch (error) {
    tell(error instanceof Refusal ? error.message : failure);
  } finally {
    isBusy = document.body.ariaBusy = false;
  }
}

function nameLanguages() {
  const names = new Intl.DisplayNames("en", { type: "language" });
  for (const heading of document.querySelectorAll("[data-language]")) {
    const code = heading.dataset.language.replace("_", "-");
    if (/^[a-z]{2,3}(-[a-z]{2})?$/i.test(code)) heading.append(` in ${names.of(code)}`);
  }
}

element("item").addEventListener("submit", (event) => {
  event.preventDefault();
  if (document.activeElement === element("score")) element("score").select(); // typing again starts anew
  if (slider.score === null) {
    return tell(element("score").value ? "Give a whole number from 0 to 100." : "Give a score first.");
  }
  isConfirmed = true;
  attempt(save, "The server did not answer, so this score may not be saved. Press Next again.");
});
for (const id of ["back", "reopen"]) {
  element(id).addEventListener("click", () => attempt(() => show(state.previous)));
}
element("help").addEventListener("click", () => element("instructions").showModal());
element("instructions").addEventListener("close", () => {
  // The event comes late, and must not cut a number in two.
  if (document.activeElement !== element("score")) element("slider").focus();
});
document.addEventListener("keydown", (event) => {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!item || isShortcut || element("instructions").open) return;
  if (/^(\S|Backspace|Delete)$/u.test(event.key)) {
    slider.startTyping(event.key);
  } else if (event.key === "Enter" && !event.target.closest("button")) {
    event.preventDefault();
    if (!event.repeat) element("item").requestSubmit();
  }
});

nameLanguages();
attempt(async () => {
  await catchUp();
  if (item && !state.judged) element("instructions").showModal();
}, "The server did not answer. Reload the page.");
