// Pointing at a line or at its name dims the others.

import { all } from "report/dom.js";

function singleOut(charts, series) {
  for (const each of all(".series", charts)) {
    each.classList.toggle("dimmed", series !== undefined && each.dataset.series !== series);
  }
}

export function startLegends() {
  for (const charts of all(".charts")) {
    const point = ({ target }) => singleOut(charts, target.closest(".series")?.dataset.series);
    const leave = () => singleOut(charts);
    for (const name of ["pointerover", "focusin"]) charts.addEventListener(name, point);
    for (const name of ["mouseleave", "focusout"]) charts.addEventListener(name, leave);
  }
}
