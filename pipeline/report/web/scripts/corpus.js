// The sentences of one split in one language, as sentences.py lays them out.

import { data, remembering, unpack } from "report/data.js";

export const wordsOf = (text) => text.match(/\S+/g) ?? [];

class Corpus {
  constructor({ versions, sentences }) {
    this.versions = versions.map((version, index) => ({ ...version, index }));
    this.sentences = sentences;
  }

  sentence(number) {
    return this.sentences.find((each) => each.number === number);
  }

  under(policy) {
    return this.versions.filter((version) => version.policy === policy);
  }

  // A sentence that names the systems that lack the policy, or else nothing.
  absentUnder(policy) {
    const present = this.under(policy).map(({ system }) => system);
    const absent = data.systems.filter((system) => !present.includes(system));
    return absent.length ? `There are no translations here by ${absent.join(", ")}.` : "";
  }

  text(sentence, version) {
    return sentence.texts[sentence.textOf[version.index]];
  }

  delays(sentence, version) {
    let read = 0;
    return sentence.reads[sentence.readsOf[version.index]]?.map((words) => (read += words));
  }

  // With the texts that its words are compared with. Those that do not exist are undefined.
  translation(sentence, version) {
    const textBy = (system, variant) => {
      const other = this.under(version.policy).find(
        (each) => each.system === system && each.variant === variant,
      );
      return other && this.text(sentence, other);
    };
    return {
      text: this.text(sentence, version),
      delays: this.delays(sentence, version),
      withWrongPicture: version.variant ? undefined : textBy(version.system, "shuffled"),
      byBaseline: textBy(data.baseline, null),
    };
  }
}

const unpacked = remembering(async (packed) => new Corpus(await unpack(packed)));

export const loadCorpus = (lang, split) => unpacked(data.sentences[lang][split]);
