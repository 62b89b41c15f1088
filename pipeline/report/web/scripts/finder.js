// Every sentence with all its translations: the controls, and the list, a page at a time.

import { addressOf } from "report/address.js";
import { wordsOf } from "report/corpus.js";
import { data } from "report/data.js";
import { all, byId, clamp, element, onClick, setDisabled } from "report/dom.js";
import { FINDER_KEYS, Findings } from "report/findings.js";
import { sentencePlace } from "report/place.js";
import { showSwitch } from "report/switches.js";
import { choose, chosenFields, view, watch } from "report/view.js";
import { labelledLine, wordSpans } from "report/words.js";

const PAGE_LENGTH = 10;
let findings;

const count = (number) => number.toLocaleString("en");
const lastPage = () => Math.max(1, Math.ceil(findings.found.length / PAGE_LENGTH));
const currentPage = () => clamp(view.page, 1, lastPage());

export function pageWith(number) {
  const position = findings.found.findIndex(({ sentence }) => sentence.number === number);
  return Math.floor(Math.max(0, position) / PAGE_LENGTH) + 1;
}

function showControls() {
  const { versions, rivals, byGain } = findings;
  if (byId("find").value !== view.find) byId("find").value = view.find;
  byId("within").value = view.within;
  byId("variants").checked = view.variants === "yes";
  byId("variants-choice").hidden = !versions.some(({ variant }) => variant);
  byId("ordering").hidden = versions.length < 2;
  showSwitch("order", byGain ? "gain" : "number");
  for (const [key, rival] of Object.entries(rivals)) {
    const option = ({ label }) => new Option(label, label, false, label === rival.label);
    byId(key).replaceChildren(...versions.map(option));
  }
}

function tally() {
  const { corpus, found, search, rivals, byGain } = findings;
  const whole = `${count(corpus.sentences.length)} sentences`;
  const part = search.pattern ? `“${search.query}” is in ${count(found.length)} of ` : "";
  const said = [`${data.pairs[view.lang]}, ${view.split}, ${view.policy}: ${part}${whole}.`];
  if (!found.length && /^\p{L}+$/u.test(search.query)) {
    said.push(`Only whole words count. To find it inside words, type *${search.query}*.`);
  }
  if (byGain && found.length) {
    const having = (sign) => count(found.filter(({ gain }) => Math.sign(gain) === sign).length);
    said.push(
      `By chrF, ${rivals.of.label} is better than ${rivals.over.label} in ${having(1)},`,
      `worse in ${having(-1)} and equal in ${having(0)}.`,
    );
  }
  return [...said, corpus.absentUnder(view.policy)].join(" ").trim();
}

function listedLine(sentence, line) {
  const { label, text, version } = line;
  const spans = wordSpans(version ? findings.corpus.translation(sentence, version) : line);
  if (findings.isSearched(line)) {
    const covered = findings.search.covered(wordsOf(text));
    spans.forEach((span, place) => span.classList.toggle("found", covered[place]));
  }
  const made = labelledLine(label, spans);
  made.classList.add(line.kind);
  made.classList.toggle("rival", findings.isRival(version));
  if (version) {
    const score = findings.score(sentence, version).toFixed(1);
    made.append(element("dd", { className: "score", title: "chrF" }, score));
  }
  return made;
}

function listed({ sentence, gain }) {
  const { number, image } = sentence;
  const id = sentencePlace(number);
  const href = addressOf(id, chosenFields(["lang", "split", ...FINDER_KEYS]));
  const link = element("a", { href, title: "A link to this sentence" }, `#${number}`);
  const head = element("header", {}, element("h3", {}, link));
  if (findings.byGain) {
    const className = `gain ${gain > 0 ? "better" : gain < 0 ? "worse" : ""}`;
    head.append(element("b", { className }, `${gain > 0 ? "+" : ""}${gain.toFixed(1)} chrF`));
  }
  if (image) head.append(element("span", { className: "note" }, `image ${image}`));
  head.append(
    element("button", { type: "button", className: "link", value: number }, "Step through"),
  );
  const lines = findings.lines(sentence).map((line) => listedLine(sentence, line));
  return element("li", { id }, head, element("dl", { className: "lines" }, ...lines));
}

function showPage() {
  const page = currentPage();
  const start = (page - 1) * PAGE_LENGTH;
  byId("found").replaceChildren(...findings.found.slice(start, start + PAGE_LENGTH).map(listed));
  for (const pager of all(".pager")) {
    pager.hidden = lastPage() === 1;
    pager.querySelector("output").textContent = `Page ${count(page)} of ${count(lastPage())}`;
    for (const button of all("button", pager)) {
      setDisabled(button, pageAfter(button) === page, pager);
    }
  }
}

const pageAfter = (button) => clamp(currentPage() + Number(button.value), 1, lastPage());

function listen(id, event, act) {
  byId(id).addEventListener(event, ({ target }) => act(target));
}

export function startFinder() {
  // Back undoes a whole search, not its last letter.
  listen("find", "input", ({ value }) => choose({ find: value }, { minor: view.find && value }));
  listen("within", "change", ({ value }) => choose({ within: value }));
  listen("variants", "change", ({ checked }) => choose({ variants: checked ? "yes" : "no" }));
  const compare = (of, over) => choose({ order: "gain", of, over });
  for (const id of ["of", "over"]) {
    listen(id, "change", () => compare(byId("of").value, byId("over").value));
  }
  listen("swap", "click", () => compare(byId("over").value, byId("of").value));
  onClick(".pager button", async (button) => {
    await choose({ page: pageAfter(button) });
    all(".pager")[0].scrollIntoView({ block: "nearest" });
  });
  onClick("#found button", ({ value }) => choose({ sentence: value }, { place: "steps-figure" }));
  watch(FINDER_KEYS, (corpus) => {
    findings = new Findings(corpus);
    showControls();
    byId("tally").textContent = tally();
  });
  watch([...FINDER_KEYS, "page"], showPage);
}
