// A card for each model, each with a stream of its own.

import { byId, element, light, offerPictures, picture, unlight } from "./picture.js";

const UNREACHABLE = "The server does not answer. Start it again, and go on typing.";
const LETTER = /[\p{L}\p{N}]/u; // or digit
const CHUNK = /[^]{1,500}/gu; // well within the limit of a message

class Card {
  constructor(model) {
    this.model = model;
    this.node = byId("card").content.firstElementChild.cloneNode(true);
    for (const part of ["name", "tag", "written", "read", "problem"]) {
      this[part] = this.node.querySelector(`.${part}`);
    }
    this.name.textContent = model.name;
    this.tag.textContent = `${language(model.target_lang)}, ${model.needs_picture ? "with picture" : "text only"}`;
    this.written.lang = model.target_lang;
    this.read.lang = model.source_lang;
    this.read.onkeydown = (event) => this.moveAlongWords(event);
    this.reset();
  }

  get lacksPicture() {
    return this.model.needs_picture && !picture;
  }

  reset() {
    this.socket?.close();
    this.socket = null;
    this.sent = "";
    this.readBefore = 0; // the source words of earlier lines
    for (const part of [this.written, this.read, this.problem]) part.replaceChildren();
    this.written.dataset.waiting = this.lacksPicture ? "This model needs a picture." : "Waiting for words…";
    if (this.model.needs_picture) unlight();
  }

  // A stream cannot take words back, so an edit starts another. So does typing after a long pause.
  follow(text) {
    if (text === this.sent || this.lacksPicture) return;
    if (!text.startsWith(this.sent) || this.socket?.readyState > WebSocket.OPEN) this.reset();
    if (!text) return;
    if (!this.socket) this.connect();
    const { socket, opened } = this;
    for (const chunk of text.slice(this.sent.length).match(CHUNK)) {
      opened.then(() => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify({ text: chunk })));
    }
    this.sent = text;
  }

  connect() {
    const address = new URL("stream", location.href.replace(/^http/, "ws"));
    address.search = new URLSearchParams({
      model: this.model.name,
      policy: document.querySelector("[name=policy]:checked").value,
      ...(this.model.needs_picture && { picture: picture.id, attention: this.model.has_attention }),
    });
    const socket = (this.socket = new WebSocket(address));
    this.opened = new Promise((resolve) => (socket.onopen = resolve));
    socket.onmessage = ({ data }) => this.show(JSON.parse(data));
    socket.onclose = ({ wasClean }) => {
      if (!wasClean && socket === this.socket) this.problem.textContent ||= UNREACHABLE;
    };
  }

  show({ words, delays, read, attention, status, detail }) {
    if (detail) {
      if (status !== 408) this.problem.textContent = detail;
      return;
    }
    words.forEach((text, index) => {
      if (text === "\n") {
        this.readBefore = delays[index];
        if (this.written.firstChild) this.written.append(element("br"));
        return;
      }
      const word = element("span", {}, text.trim());
      if (LETTER.test(text)) word.dataset.delay = delays[index] - this.readBefore;
      this.written.append(text.startsWith(" ") ? " " : "", word);
    });
    attention?.forEach((weights, index) => this.addSourceWord(read[index].trim(), weights));
  }

  addSourceWord(word, weights) {
    const button = element("button", { type: "button", tabIndex: -1, ariaPressed: false }, word);
    const point = () => {
      for (const other of document.querySelectorAll(".read button")) other.ariaPressed = other === button;
      for (const other of this.read.children) other.tabIndex = other === button ? 0 : -1;
      light(this.model.name, word, weights);
    };
    button.onpointerenter = button.onfocus = button.onclick = point;
    this.read.append(button);
    if (!this.read.querySelector('[tabindex="0"]')) button.tabIndex = 0;
    // The light follows the typing, in the first model that has one. Punctuation does not move it.
    if (this === cards.find(({ model }) => model.has_attention) && LETTER.test(word)) point();
  }

  moveAlongWords(event) {
    const next = {
      ArrowLeft: event.target.previousElementSibling,
      ArrowRight: event.target.nextElementSibling,
      Home: this.read.firstElementChild,
      End: this.read.lastElementChild,
    }[event.key];
    if (next !== undefined) event.preventDefault();
    next?.focus();
  }
}

function language(code) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(code);
  } catch {
    return code;
  }
}

// The last word is held back until a space follows, so that correcting it restarts nothing.
// After a sentence's full stop, the space is supplied.
function follow() {
  const text = byId("source").value.replace(/(?<=\p{L}{3}[.!?])$/gmu, " ");
  const whole = text.slice(0, Math.max(text.lastIndexOf(" "), text.lastIndexOf("\n")) + 1);
  for (const card of cards) card.follow(whole);
}

function restart(which) {
  for (const card of which) card.reset();
  follow();
}

const cards = [];
try {
  const about = await (await fetch("about")).json();
  cards.push(...about.models.map((model) => new Card(model)));
  byId("models").append(...cards.map(({ node }) => node));
  byId("source").lang = about.models[0].source_lang;
  byId("prompt").textContent = `Type in ${language(byId("source").lang)}`;
  if (about.models.every((model) => !model.is_simultaneous)) document.querySelector("[value=full]").checked = true;
  const seeing = cards.filter(({ model }) => model.needs_picture);
  if (seeing.length) offerPictures(about, () => restart(seeing));
  follow();
} catch {
  byId("problem").textContent = "The server does not answer. Start it again, and reload this page.";
}
byId("source").oninput = follow;
byId("policy").onchange = () => restart(cards);
byId("clear").onclick = () => {
  byId("source").value = "";
  byId("source").focus();
  restart(cards);
};
