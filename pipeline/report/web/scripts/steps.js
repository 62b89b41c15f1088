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
let shown = { source: [], targets: [], steps: [{ read: 0, written: 0 }], opening: 0 };

// After each step: the words read, and the most words that any system has written.
function stepsOf(sourceLength, targets) {
  const steps = [];
  let written = 0;
  for (let read = 0; read <= sourceLength; read++) {
    steps.push({ read, written, action: read ? "read" : "start" });
    while (targets.some(({ delays }) => delays[written] <= read)) {
      steps.push({ read, written: ++written, action: "write" });
    }
  }
  return steps;
}

// Where the picture first makes a difference, or else the end.
function openingStep(steps, targets) {
  const isChanged = (span) => span.classList.contains("changed");
  const first = steps.findIndex(({ read, written }) =>
    targets.some(({ spans, delays }) =>
      spans.some((span, place) => isChanged(span) && place < written && delays[place] <= read),
    ),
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
  const { read, written, action } = steps[now];
  source.forEach((span, at) => mark(span, at < read, action === "read" && at === read - 1));
  for (const { spans, delays } of targets) {
    spans.forEach((span, at) => {
      const done = at < written && delays[Math.min(at, delays.length - 1)] <= read;
      mark(span, done, action === "write" && at === written - 1);
    });
  }
  const said = {
    start: "nothing is read yet",
    read: `read “${source[read - 1]?.textContent}”`,
    write: `write word ${written}, with ${read} of ${source.length} read`,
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
