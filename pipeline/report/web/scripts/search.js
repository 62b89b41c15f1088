// Finding a phrase in tokenised text, however the reader cases, accents and spaces it.

import { remembering } from "report/data.js";

// "Dog's Café" and "dog 's cafe" both become "dog ' s cafe".
function fold(text) {
  const plain = text
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");
  const straight = plain
    .replace(/[‘’]/g, "'")
    .replace(/[“”„«»]/g, '"')
    .replaceAll("ß", "ss");
  return (straight.match(/[\p{L}\p{M}\p{N}]+|\S/gu) ?? []).join(" ");
}

const foldedWord = remembering(fold);
const folded = remembering((text) => text.split(" ").map(foldedWord).join(" "));

export class Search {
  constructor(query) {
    this.query = query.trim();
    this.phrase = fold(query);
  }

  // By its number, with or without #, or by the name of its image.
  names({ number, image }) {
    return [String(number), `#${number}`, image].includes(this.query);
  }

  isIn(text) {
    return folded(text).includes(this.phrase);
  }

  // For each word, whether the phrase covers some of it.
  covered(words) {
    const parts = words.map(foldedWord);
    const line = parts.join(" ");
    let start = 0;
    return parts.map((part) => {
      const hit = line.indexOf(this.phrase, start - this.phrase.length + 1);
      const end = start + part.length;
      start = end + 1;
      return Boolean(this.phrase) && hit >= 0 && hit < end;
    });
  }
}
