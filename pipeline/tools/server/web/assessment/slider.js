// A score that is set with a slider, or typed into the field beside it. There is none until either
// is touched, so that the slider's start suggests none.

const SLOP = 8; // the pixels that a finger moves in a tap
const STEPS = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 };

export class Slider {
  #range;
  #field;
  #onChange;
  #press = null; // of the finger or the mouse that is down

  constructor(range, field, onChange) {
    [this.#range, this.#field, this.#onChange] = [range, field, onChange];
    range.addEventListener("input", () => this.#write(range.value));
    field.addEventListener("input", () => this.#changed());
    field.addEventListener("keydown", (event) => {
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      this.#move(range.valueAsNumber + STEPS[event.key]);
      field.select();
    });
    this.#followPointers(range.parentElement);
  }

  // It is what the field shows, so that no other can be saved.
  get score() {
    const text = this.#field.value.normalize("NFKC").trim();
    return /^(\d\d?|100)$/.test(text) ? Number(text) : null;
  }

  reset(score) {
    this.#press = null;
    this.#write(score ?? "");
  }

  // Sends a key to the field, where it starts a new number or shortens the one that is there.
  startTyping(key) {
    if (document.activeElement === this.#field) return;
    const end = this.#field.value.length;
    this.#field.focus();
    this.#field.setSelectionRange(key === "Backspace" ? end : 0, end);
  }

  #write(text) {
    this.#field.value = text;
    this.#changed();
  }

  #move(value) {
    this.#range.value = value; // which rounds it, and keeps it within the ends
    this.#write(this.#range.value);
  }

  #changed() {
    const score = this.score;
    this.#range.value = score ?? 50;
    this.#range.classList.toggle("unset", score === null);
    this.#range.ariaValueText = score === null ? "No score yet" : null;
    this.#field.ariaInvalid = score === null && this.#field.value !== "";
    this.#onChange();
  }

  // Browsers move a slider as soon as a finger lands on it, although that may only want to scroll.
  #followPointers(track) {
    const moveTo = ({ clientX }) => {
      const { left, width } = track.getBoundingClientRect();
      const thumb = 1.8 * parseFloat(getComputedStyle(document.documentElement).fontSize);
      this.#move((100 * (clientX - left - thumb / 2)) / (width - thumb));
      this.#range.focus({ preventScroll: true });
    };
    track.addEventListener("pointerdown", (event) => {
      if (event.button || !event.isPrimary) return;
      event.preventDefault();
      track.setPointerCapture(event.pointerId);
      const isSliding = event.pointerType === "mouse";
      this.#press = { x: event.clientX, y: event.clientY, before: this.#field.value, isSliding };
      if (isSliding) moveTo(event);
    });
    for (const type of ["pointermove", "pointerup"]) {
      track.addEventListener(type, (event) => {
        const press = this.#press;
        if (!press || !event.isPrimary) return;
        const [across, down] = [event.clientX - press.x, event.clientY - press.y].map(Math.abs);
        press.isSliding ||= across > Math.max(SLOP, down);
        if (press.isSliding || (type === "pointerup" && down <= SLOP)) moveTo(event);
        if (type === "pointerup") this.#press = null;
      });
    }
    track.addEventListener("pointercancel", () => {
      if (this.#press?.isSliding) this.#write(this.#press.before);
      this.#press = null;
    });
  }
}
