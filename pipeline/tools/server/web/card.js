// One model's card, and the stream that fills it.

import { PATIENCE, RETRY, SILENT } from "./connection.js";
import { byId, element } from "./dom.js";
import { light, picture, sendAgain, unlight } from "./picture.js";

const LETTER = /[\p{L}\p{N}]/u; // or digit
const CHUNK = /[^]{1,200}/gu; // so that answers keep coming for a long text

export function language(code) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(code);
  } catch {
    return code;
  }
}

export class Card {
  text = ""; // all that the model should have read
  hasPaused = false;
  patience = PATIENCE;

  // The light on the picture follows the typing in the card that `leads`.
  constructor(model, leads) {
    Object.assign(this, { model, leads });
    this.node = byId("card").content.firstElementChild.cloneNode(true);
    for (const part of ["name", "tag", "written", "read", "looks", "ignored", "problem"]) {
      this[part] = this.node.querySelector(`.${part}`);
    }
    this.node.classList.toggle("described", model.needs_description);
    this.name.textContent = model.name;
    this.written.lang = model.target_lang;
    this.read.lang = model.source_lang;
    this.read.onkeydown = (event) => this.moveAlongWords(event);
    this.restart();
  }

  get lacksPicture() {
    return this.model.needs_description ? !byId("description").value.trim() : this.model.needs_picture && !picture;
  }

  get policy() {
    const chosen = document.querySelector("[name=policy]:checked").value;
    return chosen === "learnt" || !this.model.is_simultaneous ? this.model.simultaneous_policy : chosen;
  }

  follow(text, hasPaused) {
    const isChanged = text !== this.text;
    Object.assign(this, { text, hasPaused });
    // A stream cannot take words back, so an edit starts another. So does typing after it has closed.
    if (isChanged && (!this.socket || this.wasEnded || !text.startsWith(this.sent))) this.restart();
    else this.send();
  }

  // The old words stay, faded, until the new stream answers.
  restart() {
    this.close();
    const { model, policy } = this;
    const seen = model.needs_description ? "description" : model.needs_picture && "picture";
    const sees = seen ? `with ${seen}` : "text only";
    this.tag.textContent = `${language(model.target_lang)}, ${sees}, ${policy === "full" ? "whole sentences" : policy}`;
    this.written.dataset.waiting = this.lacksPicture ? `This model needs a ${seen}.` : "Waiting for words…";
    if (model.needs_picture) unlight();
    if (!this.text || this.lacksPicture) return this.clear();
    this.node.ariaBusy = "true";
    Object.assign(this, { sent: "", unanswered: 0, mayEnd: false, wasEnded: false });

    const address = new URL("stream", location.href.replace(/^http/, "ws"));
    address.search = new URLSearchParams({
      model: model.name,
      policy,
      ...(model.needs_picture && { picture: picture.id, attention: model.has_attention }),
      ...(model.needs_description && { description: byId("description").value, attention: model.has_attention }),
    });
    this.socket = new WebSocket(address);
    this.socket.onopen = () => this.send();
    this.socket.onmessage = ({ data }) => this.hear(JSON.parse(data));
    this.socket.onclose = () => this.retry(SILENT);
    this.expectAnswer();
  }

  clear() {
    for (const part of [this.written, this.read, this.looks, this.ignored, this.problem]) part.replaceChildren();
    this.node.ariaBusy = null;
    this.readBefore = 0; // the source words of earlier lines
  }

  close() {
    clearTimeout(this.timer);
    if (this.socket) this.socket.onclose = null;
    this.socket?.close();
    this.socket = null;
  }

  retry(problem) {
    this.close();
    if (problem !== this.problem.textContent) this.problem.textContent = problem;
    this.timer = setTimeout(() => this.restart(), RETRY);
  }

  expectAnswer() {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.patience *= 2; // the server may only be slow
      this.retry(SILENT);
    }, this.patience);
  }

  send() {
    if (this.socket?.readyState !== WebSocket.OPEN) return;
    const messages = (this.text.slice(this.sent.length).match(CHUNK) ?? []).map((text) => ({ text }));
    // After "U.S." only the next word could tell. If it does come, the stream starts again.
    if (!messages.length && !this.unanswered && this.mayEnd && this.hasPaused) {
      messages.push({ finish: true });
      this.wasEnded = true;
    }
    if (messages.length && !this.unanswered) this.expectAnswer();
    for (const message of messages) this.socket.send(JSON.stringify(message));
    this.unanswered += messages.length;
    this.sent = this.text;
  }

  hear(answer) {
    if (answer.detail) return this.refused(answer);
    if (this.node.ariaBusy) this.clear();
    this.show(answer);
    this.mayEnd = answer.may_end;
    if (--this.unanswered) return this.expectAnswer();
    clearTimeout(this.timer);
    this.patience = PATIENCE;
    this.send();
  }

  refused({ status, detail }) {
    this.close();
    if (status === 503) return this.retry(detail);
    if (status === 404 && this.model.needs_picture) {
      this.retry("");
      return sendAgain();
    }
    if (status === 408) {
      // An idle stream is opened again only when there is more to say.
      if (this.unanswered) this.restart();
      return;
    }
    if (this.node.ariaBusy) this.clear();
    this.problem.textContent = detail;
  }

  show({ words, delays, read, ignored, attention, labels }) {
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
    attention?.forEach((weights, index) => this.addSourceWord(read[index].trim(), weights, labels));
    if (LETTER.test(ignored.join(""))) {
      const all = (this.ignored.querySelector("q")?.textContent ?? "") + ignored.join("");
      this.ignored.replaceChildren("The model had ended its sentence, so it ignored: ", element("q", {}, all.trim()));
    }
  }

  addSourceWord(word, weights, labels) {
    const button = element("button", { type: "button", tabIndex: -1, ariaPressed: false }, word);
    const point = () => {
      if (this.node.ariaBusy) return; // its weights may be for another picture
      // A description's card has its own caption, and the others share the picture.
      const rivals = labels ? this.read.children : document.querySelectorAll(".card:not(.described) .read button");
      for (const other of rivals) other.ariaPressed = other === button;
      for (const other of this.read.children) other.tabIndex = other === button ? 0 : -1;
      if (labels) this.sayWhereItLooks(word, weights, labels);
      else light(this.model.name, word, weights);
    };
    button.onpointerenter = button.onfocus = button.onclick = point;
    this.read.append(button);
    if (!this.read.querySelector('[tabindex="0"]')) button.tabIndex = 0;
    if (this.leads && LETTER.test(word)) point(); // punctuation does not move the light
  }

  sayWhereItLooks(word, weights, labels) {
    const most = Math.max(0, ...weights);
    const look = `looks at “${labels[weights.indexOf(most)]}” in the description (${Math.round(100 * most)}%)`;
    this.looks.textContent = `“${word}” ${most ? look : "looks at nothing"}.`;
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
