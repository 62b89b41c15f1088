// The assessor's page. It keeps nothing: the server says where the assessor is.

import { Slider } from "./slider.js";

const PATIENCE_MS = 30_000;
const element = (id) => document.getElementById(id);
const slider = new Slider(element("slider"), (score) => {
  element("score").textContent = score ?? "–";
  element("next").ariaDisabled = score === null;
});

let state; // the server's latest answer
let item; // the one that is shown, or null at the end
let shownAt;
let isBusy = false;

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
async function show(next) {
  const picture = element("picture").cloneNode();
  picture.hidden = !next?.has_picture;
  let problem = "";
  if (!picture.hidden) {
    picture.src = `${location.pathname}/pictures/${next.position}`;
    await picture.decode().catch(() => (problem = "The picture did not arrive. Reload the page."));
  }
  element("picture").replaceWith(picture);

  [item, shownAt] = [next, performance.now()];
  element("item").hidden = !item;
  element("done").hidden = Boolean(item);
  element("reopen").hidden = !state.previous;
  element("count").textContent = `${item?.position ?? state.total} of ${state.total}`;
  Object.assign(element("progress"), { max: state.total || 1, value: state.judged });
  tell(problem);
  if (!item) return element("thanks").focus();

  element("source").textContent = item.source;
  element("candidate").textContent = item.text;
  element("back").disabled = !state.previous || item === state.previous;
  slider.set(item.score);
  element("slider").focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function goOn(answer) {
  state = answer;
  await show(state.due);
}

async function save() {
  if (slider.score === null) return tell("Give a score first.");
  const given = {
    position: item.position,
    score: slider.score,
    seconds: (performance.now() - shownAt) / 1000,
    is_correction: item === state.previous,
  };
  try {
    await goOn(await ask("scores", given));
  } catch (error) {
    if (error.status !== 409) throw error;
    await goOn(await ask("state"));
    tell(error.message);
  }
}

// One thing at a time, so that a second press of Enter scores nothing.
async function attempt(action, failure) {
  if (isBusy) return;
  isBusy = true;
  try {
    await action();
  } catch (error) {
    tell(error instanceof Refusal ? error.message : failure);
  } finally {
    isBusy = false;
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
  attempt(save, "The server did not answer, so this score may not be saved. Press Next again.");
});
element("slider").addEventListener("input", () => tell(""));
for (const id of ["back", "reopen"]) {
  element(id).addEventListener("click", () => attempt(() => show(state.previous)));
}
element("help").addEventListener("click", () => element("instructions").showModal());
element("instructions").addEventListener("close", () => element("slider").focus());
document.addEventListener("keydown", (event) => {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!item || isShortcut || element("instructions").open) return;
  if (/^\d$/.test(event.key)) {
    slider.type(event.key);
    tell("");
  } else if (event.key === "Enter" && !event.target.closest("button")) {
    event.preventDefault();
    if (!event.repeat) element("item").requestSubmit();
  }
});

nameLanguages();
attempt(async () => {
  await goOn(await ask("state"));
  if (item && !state.judged) element("instructions").showModal();
}, "The server did not answer. Reload the page.");
