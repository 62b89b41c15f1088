// Finding whole words in tokenised text, however the reader cases, accents and spaces them.

import { remembering } from "report/data.js";

// These scripts do not show where a word ends, so each of their characters stands for one.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;
const TOKEN = /[\p{L}\p{M}\p{N}]+|\S/gu;
const TOKEN_WITH_STARS = /\**[\p{L}\p{M}\p{N}][\p{L}\p{M}\p{N}*]*|\S/gu;

// "Dog's Café" and "dog 's cafe" both become dog, ', s and cafe.
function tokens(text, token) {
  const plain = text
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");
  const straight = plain
    .replace(/[‘’]/g, "'")
    .replace(/[“”„«»]/g, '"')
    .replaceAll("ß", "ss");
  return straight.replace(UNSPACED, " $& ").match(token) ?? [];
}

const foldedWord = remembering((word) => tokens(word, TOKEN).join(" "));
const folded = remembering((text) => text.split(" ").map(foldedWord).join(" "));

// In a word, a star stands for any letters. Every other sign stands for itself.
const patternOf = (token) =>
  token.length > 1 ? token.replace(/\*+/g, "\\S*") : token.replace(/[$()*+.?[\\\]^{|}]/, "\\$&");

export class Search {
  constructor(query) {
    this.query = query.trim();
    const phrase = tokens(query, TOKEN_WITH_STARS).map(patternOf).join(" ");
    this.pattern = phrase ? new RegExp(`(?<!\\S)${phrase}(?!\\S)`, "g") : null;
  }

  // By its number, with or without #, or by the name of its image.
  names({ number, image }) {
    return [String(number), `#${number}`, image].includes(this.query);
  }

  isIn(text) {
    return folded(text).search(this.pattern) >= 0;
  }

  // For each word, whether the phrase covers some of it.
  covered(words) {
    const parts = words.map(foldedWord);
    const hits = this.pattern ? [...parts.join(" ").matchAll(this.pattern)] : [];
    let end = -1;
    return parts.map((part) => {
      const start = end + 1;
      end = start + part.length;
      return hits.some((hit) => hit.index < end && start < hit.index + hit[0].length);
    });
  }
}
