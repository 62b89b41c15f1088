// Figures 8 and 9: the systems read and write side by side, one action a step.

let stepper = { steps: [], now: 0, draw() {} };

// After each step: the words read, and the most words that any system has written.
function stepsOf(sourceLength, translations) {
  const steps = [{ read: 0, written: 0 }];
  let written = 0;
  for (let read = 1; read <= sourceLength; read++) {
    steps.push({ read, written, action: "read" });
    while (translations.some(({ delays }) => delays[written] <= read)) {
      steps.push({ read, written: ++written, action: "write" });
    }
  }
  return steps;
}

function goTo(step) {
  stepper.now = Math.max(0, Math.min(stepper.steps.length - 1, step));
  stepper.draw();
}

function showSteps(example) {
  byId("steps-figure").hidden = !example;
  if (!example) return;
  const translations = example.translations[chosen.policy] ?? [];
  const picture = byId("step-picture");
  picture.hidden = !example.image;
  if (example.image) picture.src = data.pictures[example.image];

  const lines = byId("step-lines");
  lines.replaceChildren();
  function addLine(label, words, remark) {
    const spans = words.map((word) => element("span", { className: "word" }, word));
    const line = element("dd", {}, ...spans);
    if (!words.length) line.append(element("small", {}, "(nothing written)"));
    if (remark) line.append(element("small", {}, remark));
    lines.append(element("dt", {}, label), line);
    return spans;
  }
  const source = addLine("source", example.source);
  const targets = translations.map(({ label, words, changed, unlike, shuffled }) => {
    const remark = shuffled === null ? "" : `with a wrong picture: ${shuffled || "(nothing)"}`;
    const spans = addLine(label, words, remark);
    for (const place of changed) spans[place].classList.add("changed");
    for (const place of unlike) spans[place].classList.add("unlike");
    return spans;
  });
  addLine("reference", example.reference);

  const steps = stepsOf(source.length, translations);
  function draw() {
    const { read, written, action } = steps[stepper.now];
    function mark(span, done, current) {
      span.classList.toggle("pending", !done);
      span.classList.toggle("current", done && current);
    }
    source.forEach((span, place) => mark(span, place < read, action === "read" && place === read - 1));
    targets.forEach((spans, system) =>
      spans.forEach((span, place) => {
        const done = place < written && translations[system].delays[place] <= read;
        mark(span, done, action === "write" && place === written - 1);
      }),
    );
    const said = {
      read: `read “${example.source[read - 1]}”`,
      write: `write word ${written}, with ${read} of ${source.length} read`,
    };
    byId("step-action").textContent =
      `${chosen.policy}, step ${stepper.now} of ${steps.length - 1}: ${said[action] ?? "nothing is read yet"}`;
  }
  stepper = { steps, now: 0, draw };
  // Open where the picture first makes a difference, or else at the end.
  const first = Math.min(...translations.flatMap(({ changed }) => changed));
  const opening = steps.findIndex(({ written }) => written > first);
  goTo(opening < 0 ? Infinity : opening);
}

const moves = {
  Home: ["step-start", -Infinity],
  ArrowLeft: ["step-back", -1],
  ArrowRight: ["step-next", 1],
  End: ["step-end", Infinity],
};
for (const [id, distance] of Object.values(moves)) {
  byId(id).addEventListener("click", () => goTo(stepper.now + distance));
}
byId("steps-figure").addEventListener("keydown", (event) => {
  if (!Object.hasOwn(moves, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  goTo(stepper.now + moves[event.key][1]);
});
