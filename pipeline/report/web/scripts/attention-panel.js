// One system's attention, drawn over the picture or its description. Boxes are shares of the picture's sides.

import { data } from "report/data.js";
import { element, shape } from "report/dom.js";
import { spaced } from "report/words.js";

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

export const isDescription = (example, regions, system) =>
  regions !== "gold" && !example.detected[system.features].boxes;

function descriptionPanel(labels, system) {
  const words = labels.map((label) => element("span", { className: "word" }, label));
  const verdict = element("output");
  const text = element("p", { className: "description" }, ...spaced(words));
  const panel = element("figure", { className: "panel" }, element("b", {}, system.label), text, verdict);

  function draw(word) {
    const weights = system.weights[word];
    const most = Math.max(...weights);
    const top = weights.indexOf(most);
    words.forEach((each, index) => {
      each.style.setProperty("--weight", `${Math.min(60, weights[index] / 10)}%`);
      each.classList.toggle("top", index === top);
    });
    verdict.replaceChildren(`${Math.round(most / 10)}% on “${labels[top]}”`);
  }
  return { panel, draw };
}

// Returns the panel, and the function that draws a word on it.
export function attentionPanel(example, regions, system, place) {
  if (isDescription(example, regions, system)) return descriptionPanel(example.detected[system.features].labels, system);
  const { boxes, labels } =
    regions === "gold" ? { boxes: example.boxes, labels: [] } : example.detected[system.features];
  const overlay = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  const verdict = element("output");
  const picture = element("img", { src: data.pictures[example.image], alt: "The picture" });
  const frame = element("div", { className: "frame" }, picture, overlay);
  const name = element("b", {}, system.label);
  const panel = element("figure", { className: "panel" }, name, frame, verdict);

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
      const [className, text] = hit ? ["better", "✓\u00a0hit"] : ["worse", "✗\u00a0miss"];
      verdict.append(element("span", { className }, text));
    }
  }
  return { panel, draw };
}
