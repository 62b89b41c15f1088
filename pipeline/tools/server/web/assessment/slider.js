// A slider that has no score until it is touched, so that its start suggests none.

const TYPING_MS = 1500; // digits that follow each other so closely are one number

export class Slider {
  #input;
  #onChange;
  #typed = "";
  #typedAt = 0;

  constructor(input, onChange) {
    this.#input = input;
    this.#onChange = onChange;
    // A tap on the resting thumb moves nothing, and so fires no input event.
    for (const event of ["input", "pointerup"]) {
      input.addEventListener(event, () => this.set(input.valueAsNumber));
    }
  }

  get score() {
    return this.#input.classList.contains("unset") ? null : this.#input.valueAsNumber;
  }

  set(score) {
    this.#typed = "";
    this.#input.value = score ?? 50;
    this.#input.classList.toggle("unset", score === null);
    this.#input.ariaValueText = score === null ? "No score yet" : null;
    this.#onChange(score);
  }

  type(digit) {
    const before = performance.now() - this.#typedAt < TYPING_MS ? this.#typed : "";
    const typed = Number(before + digit) <= Number(this.#input.max) ? before + digit : digit;
    this.set(Number(typed));
    [this.#typed, this.#typedAt] = [typed, performance.now()];
    this.#input.focus();
  }
}
