// What the reader has chosen. All text reaches the page as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const chosen = { ...data.start, regions: "detected", example: 0 };
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const examples = () => data.examples[chosen.lang][chosen.split];

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function choose(key, value) {
  chosen[key] = value;
  const splits = data.splits[chosen.lang];
  if (!splits.includes(chosen.split)) chosen.split = splits[0];
  if (key === "lang" || key === "split") {
    chosen.example = 0;
    fillPickers();
  }
  const example = examples()[chosen.example];
  const attends = (regions) => Boolean(example?.attention[regions].length);
  if (!attends(chosen.regions)) chosen.regions = attends("gold") ? "gold" : "detected";

  for (const part of all("[data-lang], [data-policy]")) {
    part.hidden = Object.entries(part.dataset).some(([name, own]) => chosen[name] !== own);
  }
  for (const button of all("[data-set]")) {
    const name = button.dataset.set;
    button.setAttribute("aria-pressed", String(chosen[name]) === button.value);
    if (name === "split") button.disabled = !splits.includes(button.value);
    if (name === "regions") button.disabled = !attends(button.value);
  }
  if (key !== "policy") showAttention(example);
  if (key !== "regions") showSteps(example);
}

function fillPickers() {
  for (const picker of all(".picker")) {
    const buttons = examples().map((example, index) => {
      const face = example.image
        ? element("img", { src: data.pictures[example.image], alt: `Example ${index + 1}` })
        : String(index + 1);
      const title = example.source.join(" ");
      const button = element("button", { type: "button", value: index, title }, face);
      button.dataset.set = "example";
      return button;
    });
    picker.replaceChildren(...buttons);
  }
}

function singleOut(charts, series) {
  for (const each of all(".series", charts)) {
    each.classList.toggle("dimmed", series !== undefined && each.dataset.series !== series);
  }
}

function start() {
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-set]");
    if (button) choose(button.dataset.set, button.value);
  });
  for (const charts of all(".charts")) {
    const point = ({ target }) => singleOut(charts, target.closest(".series")?.dataset.series);
    for (const name of ["pointerover", "focusin"]) charts.addEventListener(name, point);
    for (const name of ["mouseleave", "focusout"]) charts.addEventListener(name, () => singleOut(charts));
  }
  choose("lang", chosen.lang);
}
