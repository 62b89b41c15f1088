// Figure 7: a word lights up the regions that it attends to. Boxes are shares of the picture.

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function rectangle([left, top, right, bottom], attributes) {
  const size = { width: Math.max(0, right - left), height: Math.max(0, bottom - top) };
  return shape("rect", { x: left, y: top, ...size, ...attributes });
}

function intersectionOverUnion(one, other) {
  const shared = (low, high) =>
    Math.max(0, Math.min(one[high], other[high]) - Math.max(one[low], other[low]));
  const area = (box) => (box[2] - box[0]) * (box[3] - box[1]);
  const both = shared(0, 2) * shared(1, 3);
  return both / (area(one) + area(other) - both);
}

// Returns the panel, and the function that draws a word on it.
function attentionPanel(example, system, place) {
  const { boxes, labels } =
    chosen.regions === "gold"
      ? { boxes: example.boxes, labels: [] }
      : example.detected[system.features];
  const overlay = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  const verdict = element("output");
  const picture = element("img", { src: data.pictures[example.image], alt: "The sentence's picture" });
  const frame = element("div", { className: "frame" }, picture, overlay);
  const panel = element("figure", { className: "panel" }, element("b", {}, system.label), frame, verdict);

  function draw(word) {
    const weights = system.weights[word].slice(0, boxes.length);
    const most = Math.max(...weights);
    const top = weights.indexOf(most);
    const gold = (example.links[word] ?? []).map((index) => example.boxes[index]);
    const whole = [0, 0, 1, 1];
    // Each region cuts a hole in a dark veil, the clearer the more weight it has.
    const holes = boxes.map((box, index) =>
      rectangle(box, { class: "hole", "fill-opacity": Math.min(1, weights[index] / 600) }),
    );
    overlay.replaceChildren(
      shape("mask", { id: `veil-${place}` }, rectangle(whole, { fill: "white" }), ...holes),
      rectangle(whole, { fill: "#0c1116", "fill-opacity": 0.66, mask: `url(#veil-${place})` }),
      rectangle(boxes[top], { class: "top" }),
      ...gold.map((box) => rectangle(box, { class: "gold" })),
    );
    verdict.replaceChildren(`${Math.round(most / 10)}% on ${labels[top] ?? "one region"} `);
    if (gold.length) {
      const hit = gold.some((box) => intersectionOverUnion(box, boxes[top]) >= 0.5);
      verdict.append(element("span", { className: hit ? "better" : "worse" }, hit ? "✓\u00a0hit" : "✗\u00a0miss"));
    }
  }
  return { panel, draw };
}

function showAttention(example) {
  const systems = example?.attention[chosen.regions] ?? [];
  byId("attention-figure").hidden = !systems.length;
  byId("no-attention").hidden = systems.length > 0;
  if (!systems.length) return;

  const panels = systems.map((system, place) => attentionPanel(example, system, place));
  const linked = (word) => Boolean(example.links[word]?.length);
  const buttons = example.source.map((text, word) => {
    const className = linked(word) ? "word linked" : "word";
    const button = element("button", { type: "button", className }, text);
    for (const name of ["pointerenter", "focus", "click"]) button.addEventListener(name, () => light(word));
    return button;
  });
  function light(word) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === word));
    for (const { draw } of panels) draw(word);
  }
  byId("attention-words").replaceChildren(...buttons);
  byId("attention-panels").replaceChildren(...panels.map(({ panel }) => panel));
  // The last word of the first phrase is usually its noun.
  light(Math.max(0, example.source.findIndex((_, word) => linked(word) && !linked(word + 1))));
}
