// A chart as a file that stands alone: with its title and legend, on white, and with no CSS.

import { data } from "report/data.js";
import { all, element, shape } from "report/dom.js";

const [MARGIN, LINE, PNG_SCALE] = [10, 16, 4];
const PAINT = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "stroke-linejoin",
];
const TYPE = ["fill", "font-size", "font-weight", "text-anchor"];

const label = (x, y, text, more) => shape("text", { x, y, "text-anchor": "start", ...more }, text);

// The entries of the shared legend that this chart draws, one under another.
function legend(chart, top) {
  const drawn = all(".series", chart).map((line) => line.dataset.series);
  const entries = all(".legend .series", chart.closest(".charts"));
  return entries
    .filter((entry) => drawn.includes(entry.dataset.series))
    .flatMap((entry, row) => {
      const y = top + LINE * row;
      const line = shape("polyline", { points: `${MARGIN},${y - 4} ${MARGIN + 22},${y - 4}` });
      return [
        shape("g", { class: entry.className }, line),
        label(MARGIN + 28, y, entry.textContent),
      ];
    });
}

function composed(chart) {
  const plot = chart.querySelector("svg");
  const note = chart.closest(".charts").querySelector(".note").textContent;
  const about = note + (data.synthetic ? ", synthetic data" : "");
  const top = 2 * LINE + MARGIN;
  return shape(
    "svg",
    { "font-family": "Helvetica, Arial, sans-serif" },
    label(MARGIN, LINE, chart.querySelector("figcaption").textContent, { class: "heading" }),
    label(MARGIN, 2 * LINE, about),
    shape("g", { transform: `translate(0 ${top})` }, ...plot.cloneNode(true).children),
    ...legend(chart, top + plot.viewBox.baseVal.height + LINE),
  );
}

// Drawing programs and LaTeX's converters read attributes more surely than style sheets.
function inlineStyles(svg) {
  const parts = all(":not(g, title)", svg).map((part) => [part, getComputedStyle(part)]);
  for (const [part, style] of parts) {
    for (const name of part.tagName === "text" ? TYPE : PAINT) {
      part.setAttribute(name, style.getPropertyValue(name).replaceAll("px", ""));
    }
  }
  for (const part of all("[class]", svg)) part.removeAttribute("class");
}

export function chartAsSvg(chart) {
  const svg = composed(chart);
  const stage = element("figure", { className: "chart exported" }, svg);
  for (const part of all(".dimmed", svg)) part.classList.remove("dimmed");
  document.body.append(stage);
  inlineStyles(svg);
  const box = svg.getBBox();
  stage.remove();
  const width = Math.ceil(box.x + box.width + MARGIN);
  const height = Math.ceil(box.y + box.height + MARGIN);
  svg.prepend(shape("rect", { width, height, fill: "white" }));
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  for (const [name, value] of Object.entries(size)) svg.setAttribute(name, value);
  return new XMLSerializer().serializeToString(svg);
}

export async function chartAsPng(chart) {
  const image = element("img", {
    src: `data:image/svg+xml,${encodeURIComponent(chartAsSvg(chart))}`,
  });
  await image.decode();
  const [width, height] = [PNG_SCALE * image.width, PNG_SCALE * image.height];
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}
