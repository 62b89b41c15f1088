// Figures 8 and 9: the systems read and write side by side, one action a step.

import { data } from "report/data.js";
import { byId, clamp, isOnScreen, setDisabled } from "report/dom.js";
import { choose, chosenExample, view, watch } from "report/view.js";
import { labelledLine, labelledReferences, wordSpans } from "report/words.js";

const MOVES = {
  Home: { button: "step-start", distance: -Infinity },
  ArrowLeft: { button: "step-back", distance: -1 },
  ArrowRight: { button: "step-next", distance: 1 },
  End: { button: "step-end", distance: Infinity },
};
const figure = byId("steps-figure");
let shown = { source: [], targets: [], steps: [{ read: 0, written: [] }], opening: 0 };

// After each step: the words read, each system's words written, and which systems just wrote one.
// Under an adaptive policy, some write while others wait.
function stepsOf(sourceLength, targets) {
  const steps = [];
  let written = targets.map(() => 0);
  for (let read = 0; read <= sourceLength; read++) {
    steps.push({ read, written, writes: [], action: read ? "read" : "start" });
    for (;;) {
      const writes = targets.map(({ delays }, system) => delays[written[system]] <= read);
      if (!writes.includes(true)) break;
      written = written.map((words, system) => words + writes[system]);
      steps.push({ read, written, writes, action: "write" });
    }
  }
  return steps;
}

// Where the picture first makes a difference, or else the end.
function openingStep(steps, targets) {
  const isChanged = (span) => span.classList.contains("changed");
  const first = steps.findIndex(({ written }) =>
    targets.some(({ spans }, system) => spans.slice(0, written[system]).some(isChanged)),
  );
  return first < 0 ? steps.length - 1 : first;
}

function remarkOn({ text, delays, withWrongPicture }) {
  if (!delays) return "It came without delays, so it is shown whole.";
  if (withWrongPicture === undefined || withWrongPicture === text) return "";
  return `with a wrong picture: ${withWrongPicture || "(no words)"}`;
}

function showSentence(corpus) {
  const sentence = corpus.sentence(view.sentence);
  figure.hidden = !sentence;
  if (!sentence) return;
  const picture = data.pictures[chosenExample()?.image];
  byId("step-picture").hidden = !picture;
  if (picture) byId("step-picture").src = picture;

  const source = wordSpans({ text: sentence.source });
  const headlines = corpus.under(view.policy).filter(({ variant }) => !variant);
  const translations = headlines.map((version) => {
    const translation = corpus.translation(sentence, version);
    return { ...translation, label: version.label, spans: wordSpans(translation) };
  });
  byId("step-lines").replaceChildren(
    labelledLine("source", source),
    ...translations.map((each) => labelledLine(each.label, each.spans, remarkOn(each))),
    ...labelledReferences(sentence).map((each) => labelledLine(each.label, wordSpans(each))),
  );
  byId("step-absent").textContent = corpus.absentUnder(view.policy);
  const targets = translations.filter(({ delays }) => delays);
  const steps = stepsOf(source.length, targets);
  shown = { source, targets, steps, opening: openingStep(steps, targets) };
}

const clamped = (step) => clamp(step, 0, shown.steps.length - 1);
const currentStep = () => clamped(view.step ?? shown.opening);

function mark(span, done, current) {
  span.classList.toggle("pending", !done);
  span.classList.toggle("current", done && current);
}

function showStep() {
  const { source, targets, steps } = shown;
  const now = currentStep();
  const { read, written, writes, action } = steps[now];
  source.forEach((span, at) => mark(span, at < read, action === "read" && at === read - 1));
  targets.forEach(({ spans, delays }, system) => {
    const words = written[system];
    const done = words === delays.length ? spans.length : words;
    spans.forEach((span, at) => mark(span, at < done, Boolean(writes[system]) && at === words - 1));
  });
  const numbers = [...new Set(written.filter((_, system) => writes[system]))];
  const what = numbers.length > 1 ? "the next words" : `word ${numbers[0]}`;
  const said = {
    start: "nothing is read yet",
    read: `read “${source[read - 1]?.textContent}”`,
    write: `write ${what}, with ${read} of ${source.length} read`,
  };
  const where = `Sentence ${view.sentence}, ${view.policy}, step ${now} of ${steps.length - 1}`;
  byId("step-action").textContent = `${where}: ${said[action]}`;
  for (const { button, distance } of Object.values(MOVES)) {
    setDisabled(byId(button), clamped(now + distance) === now, figure);
  }
}

const move = (distance) => choose({ step: clamped(currentStep() + distance) }, { minor: true });

// The arrows work while the figure is in sight. Home and End scroll the page, unless it has focus.
function isForFigure({ key, target, altKey, ctrlKey, metaKey, shiftKey }) {
  if (!Object.hasOwn(MOVES, key) || altKey || ctrlKey || metaKey || shiftKey) return false;
  if (!isOnScreen(figure) || target.closest("input, select, .scroll")) return false;
  return key.startsWith("Arrow") || figure.contains(target);
}

export function startSteps() {
  for (const { button, distance } of Object.values(MOVES)) {
    byId(button).addEventListener("click", () => move(distance));
  }
  document.addEventListener("keydown", (event) => {
    if (!isForFigure(event)) return;
    event.preventDefault();
    move(MOVES[event.key].distance);
  });
  watch(["sentence", "policy"], showSentence);
  watch(["sentence", "policy", "step"], showStep);
}
