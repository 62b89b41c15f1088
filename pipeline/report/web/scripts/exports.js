// Taking a table or a chart from the page.

import { chartAsPng, chartAsSvg } from "report/chart-image.js";
import { unpack } from "report/data.js";
import { element, onClick } from "report/dom.js";

const MEDIA_TYPES = {
  tex: "application/x-tex",
  md: "text/markdown",
  csv: "text/csv",
  svg: "image/svg+xml",
  png: "image/png",
};

function save(name, ending, content) {
  const href = URL.createObjectURL(new Blob([content], { type: MEDIA_TYPES[ending] }));
  element("a", { href, download: `${name}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The very text of the table's file in results/tables.
const tableText = async (button) =>
  (await unpack(button.closest(".table").dataset.files))[button.value];

async function saveTable(button) {
  save(button.closest(".table").id, button.value, await tableText(button));
}

async function copyTable(button) {
  const status = button.closest(".export").querySelector("output");
  const text = await tableText(button);
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = `${button.textContent} is copied.`;
  } catch {
    status.textContent = "The browser would not copy it. Save it instead.";
  }
  setTimeout(() => status.replaceChildren(), 5000);
}

async function saveChart(button) {
  const chart = button.closest(".chart");
  const title = chart.querySelector("figcaption").textContent;
  const words = `${chart.closest("section").id} ${chart.closest(".charts").dataset.about} ${title}`;
  const name = words
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    .join("-");
  save(name, button.value, button.value === "svg" ? chartAsSvg(chart) : await chartAsPng(chart));
}

export function startExports() {
  onClick(".table .save button", saveTable);
  onClick(".table .copy button", copyTable);
  onClick(".chart .save button", saveChart);
}
