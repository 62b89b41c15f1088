// Which sentences the finder lists, in what order, and with which translations.

import { chrf } from "report/chrf.js";
import { data } from "report/data.js";
import { Search } from "report/search.js";
import { view } from "report/view.js";
import { labelledReferences } from "report/words.js";

export const FINDER_KEYS = ["policy", "find", "within", "order", "of", "over", "variants"];

// The two that the reader named, where they exist here; or else the best system and the baseline.
function rivalsAmong(versions) {
  const named = (label) => versions.find((version) => version.label === label);
  const over = named(view.over) ?? named(data.baseline) ?? versions[0];
  const best = data.ranked[view.lang].map(named).find((version) => version && version !== over);
  return { of: named(view.of) ?? best ?? versions.at(-1), over };
}

export class Findings {
  constructor(corpus) {
    this.corpus = corpus;
    this.search = new Search(view.find);
    this.versions = corpus.under(view.policy);
    this.rivals = rivalsAmong(this.versions);
    this.byGain = view.order === "gain" && this.versions.length > 1;
    this.shown = this.versions.filter(
      (version) => !version.variant || view.variants === "yes" || this.isRival(version),
    );
    this.found = corpus.sentences
      .filter((sentence) => this.matches(sentence))
      .map((sentence) => ({ sentence, gain: this.byGain ? this.gain(sentence) : 0 }));
    const isNamed = ({ sentence }) => this.search.names(sentence);
    this.found.sort((one, other) => isNamed(other) - isNamed(one) || other.gain - one.gain);
  }

  isRival(version) {
    return this.byGain && Object.values(this.rivals).includes(version);
  }

  lines(sentence) {
    const translated = (version) => {
      const text = this.corpus.text(sentence, version);
      return { kind: "translations", label: version.label, text, version };
    };
    return [
      { kind: "source", label: "source", text: sentence.source },
      ...labelledReferences(sentence).map((line) => ({ kind: "reference", ...line })),
      ...this.shown.map(translated),
    ];
  }

  isSearched({ kind }) {
    return kind === view.within || !["source", "reference", "translations"].includes(view.within);
  }

  matches(sentence) {
    if (!this.search.pattern || this.search.names(sentence)) return true;
    return this.lines(sentence).some(
      (line) => this.isSearched(line) && this.search.isIn(line.text),
    );
  }

  score(sentence, version) {
    return chrf(this.corpus.text(sentence, version), sentence.references);
  }

  gain(sentence) {
    return this.score(sentence, this.rivals.of) - this.score(sentence, this.rivals.over);
  }
}
